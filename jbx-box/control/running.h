/*
 * The boxes that are running. Each has a control socket in the state directory,
 * running/NAME+NUMBER, and beside it a link that names its project. NAME is its
 * --name or its project's, and NUMBER tells boxes of one name apart: it may be
 * left out while there is only one.
 */
#ifndef JBX_BOX_CONTROL_RUNNING_H
#define JBX_BOX_CONTROL_RUNNING_H

#include "jbx-box/plan.h"

struct registration {
	char *name; /* the shortest that meant this box when it started */
	int listener;

	/* Removes the socket when this process ends, even by SIGKILL. */
	struct child remover;
};

/* Its last component, in lower case and with no need of quotes, to be freed. */
char *name_from_project(const char *project);

/*
 * Take a name, and listen under it. Where the state directory cannot hold a
 * socket this warns, and leaves the name NULL and the listener -1.
 */
void running_register(
    struct registration *registration, const struct box_plan *plan);

/* Give the name up, and turn away those who wait. Works when confined. */
void running_unregister(struct registration *registration);

/* A blocking connection to a box. A wrong name is fatal, and lists them. */
int running_connect(const char *name);

/* Print a table of the boxes after an empty line, unless there are none. */
void running_list(void);

#endif
