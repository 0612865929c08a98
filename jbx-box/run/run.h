/* jailbox run: a box whose flags, home and command come from an agent file. */
#ifndef JBX_BOX_RUN_RUN_H
#define JBX_BOX_RUN_RUN_H

#include "jbx-box/plan.h"

/* Print the agents that have a file, and where each is installed. */
int run_list(void);

/*
 * Load options->agent_file, and add what it asks for to the flags that were
 * given. Fatal on a mistake. run_free() releases the file.
 */
void run_add_options(struct box_options *options);
void run_free(struct box_options *options);

/* The name of this agent's kept home for this project. The caller frees it. */
char *run_home_name(const struct box_plan *plan);

/*
 * Publish the callback port of each login that the home lacks, unless the port
 * is busy. `listeners` has a descriptor for each of options->published.
 */
void run_publish_logins(
    struct box_options *options, const struct box_plan *plan, int *listeners);

/* Add the whole command: the agent with its arguments, and then the user's. */
void run_add_words(struct strlist *words, const struct box_plan *plan);

/* The banner's rows on the agent, and on the credentials that it holds. */
void run_report(const struct box_plan *plan);

#endif
