/*
 * Where things are in the box. Virtual environments, worktrees and toolchains
 * record absolute paths, so whatever the box has of the host is at the path
 * that it has on the host, and the private home is at that of the user's own.
 */
#ifndef JBX_BOX_VIEW_H
#define JBX_BOX_VIEW_H

#include "common/base/strmap.h"

/* Second names of the project and the home. */
#define BOX_WORKSPACE "/workspace"
#define BOX_HOME "/home/box"

#define BOX_PRIVATE "/run/jailbox"
#define BOX_RUNTIME "/run/user"

/* Each is there as it is on the host: a link, a read-only mount, or absent. */
extern const char *const view_system_paths[]; /* ends with NULL */

/* Owns its strings. Only `home_name` may lead through a link. */
struct view {
	char *project;
	char *home;
	char *home_name; /* HOME, which leads to `home` */

	/* Other files and directories of the host; see view_share(). */
	struct strlist read_only;
	struct strlist writable;

	/* Links of the host that the box has too, and the target of each. */
	struct strlist links;
	struct strlist link_targets;
};

/* `project` is a real path. `home` is the user's name for theirs, or NULL. */
void view_make(struct view *view, const char *project, const char *home);
void view_free(struct view *view);

/* Would the box lose the system's programs if `path` were covered? */
bool view_holds_system(const char *path);

/* Why the real path `path` cannot be at that path in the box, or NULL. */
const char *view_objection(const char *path);

/*
 * Put a file or directory at its real path, before the builder starts. Paths
 * may nest, and the inner one holds. The caller checks view_objection()
 * first, and restricts whatever is private there.
 */
void view_share(struct view *view, const char *path, bool writable);

/* Give the box each link that `name` leads through on the host. */
void view_add_links(struct view *view, const char *name);

/* Is the real path `path` in the system, the project or a shared tree? */
bool view_shows(const struct view *view, const char *path);

/* Append each second name that hides nothing, and then the path it names. */
void view_second_names(const struct view *view, struct strlist *pairs);

/* In the box's init: ask the builder to mount them, and wait until it has. */
#define SECOND_NAMES_FD 3
void view_await_second_names(void);

#endif
