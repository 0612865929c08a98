/* The net effect of a sequence of changes. Start from all zeros. */
#ifndef COMMON_TXN_NET_CHANGES_H
#define COMMON_TXN_NET_CHANGES_H

#include "common/base/strmap.h"
#include "common/protocol/change.h"

struct net_changes {
	struct changes paths;
	struct strmap index;

	/* The paths that someone else changed between two of the changes. */
	struct strmap interrupted;

	/* If set, such a path's first state is the one that they left. */
	bool keep_others;
};

void net_changes_add(struct net_changes *effect, const struct change *change);

/*
 * Append, without contents or `from`, the changes that lead from each path's
 * first state to its last, in an order in which they can be applied.
 */
void net_changes_list(const struct net_changes *effect, struct changes *net);
void net_changes_free(struct net_changes *effect);

#endif
