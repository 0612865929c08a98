/*
 * Masks and read-only mounts. Each goes over something that exists, so no stub
 * is ever made in the project.
 *
 * When the host replaces a file, as editors and git do to save one, the kernel
 * drops every mount on it. The builder then puts the guard on the new file, and
 * the mount spreads to the box.
 */
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/spawn/launch.h"
#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"
#include "jbx-box/project/gitconfig.h"
#include "jbx-box/protocol.h"

#define GIT_CONFIG_MAX MIB(1)

static int
compare_guards(const void *a, const void *b)
{
	const struct guard *one = a, *other = b;
	const int order = strcmp(one->path, other->path);

	return order != 0 ? order : (int)one->kind - (int)other->kind;
}

void
guards_receive(struct guards *guards)
{
	struct msg msg = { 0 };

	/* A supervisor that has gone has said why. */
	while (msg_receive(IPC_FD, &box_protocol, &msg) &&
	    msg.type == MSG_BOX_GUARD) {
		struct cursor in = cursor_over(buf_span(&msg.body));
		struct guard guard = { cursor_enum(&in, GUARD_KIND_COUNT) };

		guard.path = xstrdup(cursor_string(&in, 2 * LIMIT_PATH));
		if (!cursor_end(&in))
			_exit(EXIT_FAILURE);
		guards->items = xgrow(guards->items, guards->count,
		    &guards->capacity, sizeof(guard));
		guards->items[guards->count++] = guard;
	}
	if (msg.type != MSG_BOX_BUILD)
		_exit(EXIT_FAILURE);
	if (guards->count > 0)
		qsort(guards->items, guards->count, sizeof(*guards->items),
		    compare_guards);
}

static int
mask_for(mode_t mode)
{
	return tree_copy(AT_FDCWD,
	    S_ISDIR(mode) ? STAGE_NO_DIRECTORY : STAGE_NO_FILE, false);
}

/* A tree to stand for the git configuration open at `fd`. */
static int
redacted(int fd, mode_t mode)
{
	static unsigned long serial;
	autofree char *original = xasprintf("/proc/self/fd/%d", fd);
	autofree char *copy = xasprintf(STAGE "/config-%lu", ++serial);
	autobuf struct buf text = { 0 };
	autobuf struct buf clean = { 0 };

	if (!S_ISREG(mode) || !read_file(original, GIT_CONFIG_MAX, &text))
		return mask_for(mode);
	gitconfig_redact(&clean, buf_span(&text));
	if (!write_file(copy, buf_span(&clean)))
		builder_fail("copy a git configuration");
	return tree_copy(AT_FDCWD, copy, false);
}

/* Returns -1 if it is gone, or if the box could not reach it either. */
static int
open_target(const char *path, struct statx *st)
{
	const int fd = open_in_box(path);

	if (fd == -1 &&
	    (errno == ENOENT || errno == ENOTDIR || errno == ELOOP ||
		errno == EACCES))
		return -1;
	if (fd == -1 ||
	    statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_MNT_ID, st) == -1)
		builder_fail("guard %s", path);
	return fd;
}

static void
raise_guard(struct guard *guard)
{
	struct statx st;
	autoclose const int fd = open_target(guard->path, &st);
	int tree;

	/* A link has no contents to guard, and its pin keeps it in place. */
	if (fd == -1 || S_ISLNK(st.stx_mode)) {
		guard->mount = 0;
		return;
	}
	if (st.stx_mnt_id == guard->mount)
		return;
	if (guard->kind == GUARD_PROTECT)
		tree = tree_copy(fd, "", false);
	else if (guard->kind == GUARD_REDACT)
		tree = redacted(fd, st.stx_mode);
	else
		tree = mask_for(st.stx_mode);
	if (statx(tree, "", AT_EMPTY_PATH, STATX_MNT_ID, &st) == -1)
		builder_fail("guard %s", guard->path);
	guard->mount = st.stx_mnt_id;
	tree_attach(tree, fd, "");
}

void
guards_raise(struct guards *guards)
{
	for (size_t i = 0; i < guards->count; i++) {
		struct guard *guard = &guards->items[i];

		/* Of two for one path, the first is the stricter. */
		if (i == 0 || strcmp(guard[-1].path, guard->path) != 0)
			raise_guard(guard);
	}
}

/*
 * The kernel will not rename or remove what is a mount point anywhere in the
 * namespace. So the pins go in a second copy of the project, which is then
 * covered, and /workspace stays one file system that files can be moved about.
 */
void
guards_pin(const struct guards *guards)
{
	struct strlist pins = { 0 };
	struct strmap seen = { 0 };

	for (size_t i = 0; i < guards->count; i++) {
		const char *path = guards->items[i].path;
		autofree char *pin = NULL;

		if (!host_path_within(path, BOX_WORKSPACE))
			continue;
		pin = xasprintf(BOX_PINS "%s", path + strlen(BOX_WORKSPACE));
		for (; strcmp(pin, BOX_PINS) != 0 &&
		     strmap_put(&seen, span_of(pin), true);
		     *strrchr(pin, '/') = '\0')
			strlist_add(&pins, pin);
	}
	strlist_sort(&pins);
	tree_attach(tree_copy(AT_FDCWD, STAGE_ROOT BOX_WORKSPACE, false),
	    AT_FDCWD, STAGE_ROOT BOX_PINS);

	/* From the bottom up, since a pin hides what is under it. */
	for (size_t i = pins.count; i-- > 0;) {
		struct statx st;
		autoclose const int fd = open_target(pins.items[i], &st);

		if (fd != -1)
			tree_attach(mask_for(st.stx_mode), fd, "");
	}
	tree_attach(mask_for(S_IFDIR), AT_FDCWD, STAGE_ROOT BOX_PINS);
	strlist_free(&pins);
	strmap_free(&seen);
}
