/*
 * A draft's overlays: one for the project, and one for an outer repository.
 *
 *   upper   what the box has written
 *   masks   see mask_layer.c
 *   lower   the host's tree, through a read-only mount
 *
 * The kernel is given only paths in the stage, so no name can confuse it.
 */
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"
#include "jbx-box/protocol.h"

#define STAGE_DRAFT STAGE "/draft"

/* With xino, all files have one device number, as in the tree itself. */
void
overlay_mount(const char *lower, const char *layers, const char *point)
{
	autofree char *options = xasprintf("userxattr,index=off,xino=on,"
					   "lowerdir=%s" DRAFT_MASKS ":%s,"
					   "upperdir=%s" DRAFT_UPPER ","
					   "workdir=%s" DRAFT_WORK,
	    layers, lower, layers, layers);
	struct statvfs st;

	if (mount("draft", point, "overlay", MS_NOSUID | MS_NODEV, options) ==
	    -1)
		builder_fail(errno == EINVAL ?
			"make a draft of this project, whose file system cannot "
			"lie below an overlay; move it, or use --write" :
			"mount a draft, which needs the kernel's overlay module; "
			"load that, or use --write");

	/* The kernel settles for this if it cannot write to the work layer. */
	errno = 0;
	if (statvfs(point, &st) == -1 || (st.f_flag & ST_RDONLY) != 0)
		builder_fail(
		    "write to the draft; make room in the state directory");
}

static void
attach_in_stage(int tree, const char *path)
{
	autoclose const int point =
	    mkdir(path, 0755) == 0 ? open_directory(AT_FDCWD, path) : -1;

	tree_attach(tree, point, "");
}

static void
mount_tree(const struct overmounts *mounts, const struct restricted_tree *tree,
    const char *prefix, int *source)
{
	autofree char *lower = xasprintf(STAGE "/%slower", prefix);
	autofree char *merged = xasprintf(STAGE "/%smerged", prefix);
	autofree char *layers = xasprintf(STAGE_DRAFT "/%s", prefix);
	autofree char *masks = xasprintf("%s" DRAFT_MASKS, layers);

	attach_in_stage(*source, lower);
	mask_layer_fill(mounts, tree, lower, masks);
	if (mkdir(merged, 0755) == -1)
		builder_fail("make %s", merged);
	overlay_mount(lower, layers, merged);
	*source = tree_copy(AT_FDCWD, merged, true);
}

/* From the lower tree of the outer repository, or else of the project. */
static void
add_git_objects(const struct overmounts *mounts, struct sources *sources)
{
	const bool outer = mounts->trees[1].top != NULL;
	autoclose const int lower = open_directory(
	    AT_FDCWD, outer ? STAGE "/" DRAFT_GIT "lower" : STAGE "/lower");
	autoclose const int objects = open_beneath(
	    lower, mounts->git_objects + strlen(mounts->trees[outer].top) + 1);

	root_add(sources, tree_copy(objects, "", false), BOX_OBJECTS);
}

void
overlays_mount(struct overmounts *mounts, struct sources *sources)
{
	const char *const prefixes[] = { "", DRAFT_GIT };
	size_t kept = 0;

	attach_in_stage(root_draft(sources), STAGE_DRAFT);
	for (size_t i = 0; i < nitems(prefixes); i++)
		if (i == 0 || mounts->trees[i].top != NULL)
			mount_tree(mounts, &mounts->trees[i], prefixes[i],
			    root_source(sources, mounts->trees[i].top));
	if (mounts->git_objects != NULL)
		add_git_objects(mounts, sources);
	if (!msg_send(IPC_FD, MSG_BOX_MOUNTED, 0, NULL))
		_exit(EXIT_FAILURE);

	/* What is in a toolchain is still masked by a mount. */
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->items[i].tree == NULL)
			mounts->items[kept++] = mounts->items[i];
	mounts->count = kept;
}
