/*
 * The toolchains that `jailbox run` finds are read-only overlays. A socket or a
 * FIFO seen through an overlay leads nowhere, so no reader has to walk the tree
 * for them, and a whiteout in the layer above removes each credential file.
 */
#include <sys/mount.h>

#include <fcntl.h>
#include <unistd.h>

#include "common/spawn/launch.h"
#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"

int
toolchain_overlay(const struct box_plan *plan, const char *path, int tree)
{
	static unsigned int serial;
	const struct strlist *hidden = &plan->found.hidden;
	autofree char *top = xasprintf(STAGE "/toolchain%u", serial++);
	autofree char *lower = xasprintf("%s/lower/", top);
	autofree char *upper = xasprintf("%s/whiteouts/", top);
	autofree char *layers = xasprintf("lowerdir=%s:%s", upper, lower);
	int overlay;

	if (!make_parents(lower) || !make_parents(upper))
		builder_fail("make a place for %s", path);
	tree_attach(tree, AT_FDCWD, lower);
	for (size_t i = 0; i < hidden->count; i++) {
		autofree char *whiteout = NULL;

		if (!host_path_within(hidden->items[i], path))
			continue;
		whiteout =
		    xasprintf("%s%s", upper, hidden->items[i] + strlen(path));
		if (!make_parents(whiteout) ||
		    mknod(whiteout, S_IFCHR, 0) == -1)
			builder_fail("hide %s", hidden->items[i]);
	}
	if (mount("overlay", top, "overlay", MS_RDONLY, layers) == -1)
		builder_fail("mount an overlay on %s, which must have no mount "
			     "below it; add it with --ro instead",
		    path);
	overlay = tree_copy(AT_FDCWD, top, false);

	/* The overlay keeps its layers, and a shorter table of mounts is
	 * faster. */
	if (umount2(top, MNT_DETACH) == -1 || umount2(lower, MNT_DETACH) == -1)
		builder_fail("mount an overlay on %s", path);
	return overlay;
}
