/*
 * The relay's state directory, and the user that it belongs to. These functions
 * exit if they fail.
 */
#ifndef JBX_RELAYD_HOME_H
#define JBX_RELAYD_HOME_H

#include "common/base/digest.h"
#include "common/state/state.h"

#define OPERATOR_KEY_NAME "operator.key"

struct statedir {
	struct state state;
	uid_t uid; /* that both processes run as; never root's */
	gid_t gid;
};

/* Open the directory. One that is new or empty is made private first. */
void statedir_open(struct statedir *statedir, const char *path);

/* Give up root for good, if we are root. */
void statedir_become_owner(const struct statedir *statedir);

/*
 * Make it the working directory, and become its owner. Root makes it the root
 * directory too, as the owner may be unable to reach it by its path.
 */
void statedir_enter(const struct statedir *statedir);

/* Keep other relays out. Make the identity first: that takes this lock too. */
void statedir_lock(const struct statedir *statedir);

/* The hash of the operator's key in it, which is made if need be. */
struct digest statedir_operator_hash(const struct statedir *statedir);

#endif
