/*
 * Which paths of a draft the project's own rules ignore: its .gitignore files,
 * info/exclude, and node_modules. The caller walks, and says where it is.
 */
#ifndef JBX_SANDBOX_DRAFT_IGNORED_H
#define JBX_SANDBOX_DRAFT_IGNORED_H

#include "common/protocol/draft.h"
#include "jbx-sandbox/reader/job.h"

struct ignored;

/*
 * `git` is a job whose root is a repository's directory outside the project, or
 * NULL; `prefix` is then the way from the top of the work tree to the project.
 * Borrows all three.
 */
struct ignored *ignored_new(
    struct job *job, struct job *git, const char *prefix);
void ignored_free(struct ignored *ignored);

/*
 * Add the .gitignore of the directory above the project whose path is the first
 * `start` bytes of the prefix. Call it for each, from the top down.
 */
void ignored_add_outer(struct ignored *ignored, size_t start, struct span text);

/* `dir` is the project's directory at `path`, or -1. The root's path is "". */
void ignored_enter(struct ignored *ignored, int dir, const char *path);
void ignored_leave(struct ignored *ignored);

/* Does a rule match the entry itself, in the directory last entered? */
bool ignored_matches(
    const struct ignored *ignored, const struct draft_entry *entry);

/* Does git track the path, or anything under it? */
bool ignored_is_tracked(const struct ignored *ignored, const char *path);

#endif
