/*
 * Getting commits out of a draft, with nothing of the box's run on the host.
 *
 *   monitor --- helper             mounts; reads no repository and no report
 *       |         |- exporter      sees the draft; lists refs, packs objects
 *       `---------`- importer      sees the user's git directory; checks that
 *                                  pack, and writes objects and jailbox/ refs
 *
 * The exporter and the importer are sandboxes with no network, made afresh for
 * each request. In both, git has a configuration of ours and no hooks. Each
 * process is fatal on failure, so the first line of their shared standard error
 * is the cause.
 */
#ifndef JBX_BOX_COMMITS_COMMITS_H
#define JBX_BOX_COMMITS_COMMITS_H

#include "common/protocol/commits.h"
#include "common/state/draft.h"

struct box_plan;

/* What --continue did about a repository that the user has changed. */
enum refresh {
	REFRESH_NONE,
	REFRESH_ALL,    /* the draft's git state held nothing, and has gone */
	REFRESH_INDEX,  /* its HEAD is the user's, and so now is its index */
	REFRESH_BEHIND, /* its HEAD lacks commits of the user's */
	REFRESH_FAILED,
	REFRESH_COUNT
};

/* Before a locked draft's next box, while draft->used is its last one's. */
enum refresh commits_refresh(
    const struct draft *draft, const struct box_plan *plan);

/* The roles of jbx-box. */
int commits_main(int argc, char **argv);
int exporter_main(int argc, char **argv);
int importer_main(int argc, char **argv);

#endif
