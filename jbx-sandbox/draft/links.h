/* Where a draft's symbolic link would lead. */
#ifndef JBX_SANDBOX_DRAFT_LINKS_H
#define JBX_SANDBOX_DRAFT_LINKS_H

#include "jbx-sandbox/draft/layers.h"

/*
 * Follow `target` from a link at `path`, through the project's own links or,
 * with `as_box`, through those that the box sees. Returns the clean path at its
 * end, which need not exist, for the caller to free. Returns NULL if it leaves
 * the project, which is at `host_path`, or if that cannot be ruled out.
 */
char *link_follow(const struct layers *root, const char *host_path,
    const char *path, const char *target, bool as_box);

#endif
