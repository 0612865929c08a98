/*
 * The relay's state directory, and the user that it belongs to. These functions
 * exit if they fail.
 */
#ifndef JBX_RELAYD_HOME_H
#define JBX_RELAYD_HOME_H

#include "common/base/digest.h"
#include "common/state/state.h"

#define OPERATOR_KEY_NAME "operator.key"

struct home {
	struct state state;
	uid_t uid; /* that both processes run as; never root's */
	gid_t gid;
};

/* Open it. One that is new or empty is made private first. */
void home_open(struct home *home, const char *path);

/* Give up root for good, if we are root. */
void home_become_owner(const struct home *home);

/*
 * Make it the working directory, and become its owner. Root makes it the root
 * directory too, as the owner may be unable to reach it by its path.
 */
void home_enter(const struct home *home);

/* Keep other relays out. Making the identity takes this lock too: do that
 * first. */
void home_lock(const struct home *home);

/* The hash of the operator's key in it, which is made if need be. */
struct digest home_operator_hash(const struct home *home);

#endif
