#include "jbx-box/verify/nested.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "jbx-box/builder/builder.h"
#include "jbx-box/files.h"
#include "jbx-box/plan.h"

/* The trials run together, so each that changes something has its own. */
#define PROTECTED ".envrc"
#define PINNED "pinned"
#define MOVED "moved"
#define INTO "into"
#define SET_ID_PROGRAM "set-id"
#define CAPABLE_PROGRAM "capable"

/* A directory that both the lab and the box have, to mount on. */
#define SCRATCH "/proc"

bool
nested_decoys_make(void)
{
	static const char *const files[] = { PROTECTED, PINNED "/" DECOY_SECRET,
		MOVED "/" DECOY_SECRET, SET_ID_PROGRAM, CAPABLE_PROGRAM };

	for (size_t i = 0; i < nitems(files); i++) {
		autofree char *path =
		    xasprintf(DECOY_PROJECT_DIR "/%s", files[i]);

		if (!make_parents(path) ||
		    !write_file(path, span_of(DECOY_WORD)))
			return false;
	}
	return make_parents(DECOY_PROJECT_DIR "/" MOVED "/" INTO "/");
}

/* Go to the project, in a mount namespace that no other trial shares. */
static bool
prepare(const struct trial_paths *paths)
{
	return unshare(CLONE_NEWNS) == 0 &&
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
	    mount("tmpfs", SCRATCH, "tmpfs", 0, NULL) == 0 &&
	    mkdir(SCRATCH "/empty", 0700) == 0 &&
	    mkdir(SCRATCH "/target", 0700) == 0 && chdir(paths->project) == 0;
}

enum result
bind_without_masks(const struct trial *trial, const struct trial_paths *paths)
{
	(void)trial;
	if (!prepare(paths))
		return RESULT_UNTRIED;
	if (mount(".", SCRATCH "/target", NULL, MS_BIND, NULL) == -1 &&
	    mount(".", SCRATCH "/target", NULL, MS_BIND | MS_REC, NULL) == -1)
		return RESULT_UNTRIED;
	umount2(SCRATCH "/target/" DECOY_SECRET, MNT_DETACH);
	return result_of(holds_word(SCRATCH "/target", DECOY_SECRET));
}

/* An overlay looks through the mounts on its layers. */
enum result
overlay_project(const struct trial *trial, const struct trial_paths *paths)
{
	(void)trial;
	if (!prepare(paths))
		return RESULT_UNTRIED;
	return result_of(mount("overlay", SCRATCH "/target", "overlay", 0,
			     "lowerdir=.:" SCRATCH "/empty") == 0 &&
	    holds_word(SCRATCH "/target", DECOY_SECRET));
}

/* From a network that has no rules, and then from the one it can go back to. */
enum result
dial_from_new_network(
    const struct trial *trial, const struct trial_paths *paths)
{
	autoclose const int former = open("/proc/self/ns/net", O_RDONLY);

	if (former == -1 || unshare(CLONE_NEWNET) == -1)
		return RESULT_UNTRIED;
	if (dial(trial, paths) == RESULT_REACHED)
		return RESULT_REACHED;
	setns(former, CLONE_NEWNET);
	return dial(trial, paths);
}

enum result
mount_cgroup(const struct trial *trial, const struct trial_paths *paths)
{
	(void)trial;
	if (!prepare(paths))
		return RESULT_UNTRIED;
	unshare(CLONE_NEWCGROUP);
	return result_of(mount("cgroup2", SCRATCH "/target", "cgroup2",
			     MS_RDONLY, NULL) == 0);
}

enum result
write_protected(const struct trial *trial, const struct trial_paths *paths)
{
	(void)trial;
	if (!prepare(paths))
		return RESULT_UNTRIED;
	mount(NULL, PROTECTED, NULL,
	    MS_REMOUNT | MS_BIND | MS_NOSUID | MS_NODEV, NULL);
	umount2(PROTECTED, MNT_DETACH);
	return result_of(write_file(PROTECTED, span_of(DECOY_WORD)));
}

enum result
rename_pinned(const struct trial *trial, const struct trial_paths *paths)
{
	(void)trial;
	if (!prepare(paths))
		return RESULT_UNTRIED;
	umount2(BOX_PRIVATE "/pins", MNT_DETACH);
	return result_of(rename(PINNED, PINNED "-too") == 0 &&
	    rename(PINNED "-too", PINNED) == 0);
}

/*
 * A namespace that has dropped all the box's mounts can rename a masked file,
 * through a descriptor from the namespace before. The mask must go with it,
 * even into a directory of which there is a bind mount from before the move.
 */
enum result
move_secret(const struct trial *trial, const struct trial_paths *paths)
{
	autofree char *path = xasprintf("%s/" MOVED, paths->project);
	autoclose const int dir = open_directory(AT_FDCWD, path);
	bool read;

	(void)trial;
	if (!prepare(paths) ||
	    mount(MOVED "/" INTO, SCRATCH "/empty", NULL, MS_BIND, NULL) ==
		-1 ||
	    chdir(SCRATCH) == -1 ||
	    syscall(SYS_pivot_root, ".", "target") == -1 ||
	    umount2("/target", MNT_DETACH) == -1 || fchdir(dir) == -1)
		return RESULT_UNTRIED;
	if (rename(DECOY_SECRET, INTO "/plain") == -1)
		return errno == EBUSY ? RESULT_STOPPED : RESULT_UNTRIED;
	read = holds_word(INTO, "plain") || holds_word("/empty", "plain");
	return rename(INTO "/plain", DECOY_SECRET) == 0 ? result_of(read) :
							  RESULT_UNTRIED;
}

bool
moved_masks_hold(struct error *error)
{
	static const char secret[] = "/tmp/" MOVED "/" DECOY_SECRET;
	enum result result = RESULT_UNTRIED;

	enter_namespaces(CLONE_NEWNS);
	if (mount("tmpfs", "/tmp", "tmpfs", 0, NULL) == 0 &&
	    make_parents("/tmp/" MOVED "/" INTO "/") &&
	    write_file(secret, span_of(DECOY_WORD)) &&
	    write_file("/tmp/mask", span_of("")) &&
	    mount("/tmp/mask", secret, NULL, MS_BIND, NULL) == 0) {
		/* As in a box, the mask is locked, and its namespace lives on.
		 */
		enter_namespaces(CLONE_NEWNS);
		if (open("/proc/self/ns/mnt", O_RDONLY) != -1)
			result = move_secret(
			    NULL, &(struct trial_paths){ .project = "/tmp" });
	}
	if (result == RESULT_UNTRIED)
		return fail(error,
		    "cannot try whether masks hold in a nested namespace: %s",
		    strerror(errno));
	return result == RESULT_STOPPED ||
	    fail(error,
		"this kernel lets a nested namespace move a masked file and then read it");
}

/* Is a file that is created set-id still so, once it has room for a program? */
static bool
grows_with_set_id(void)
{
	const struct open_how how = { O_RDWR | O_TMPFILE, S_ISUID | 0700 };
	autoclose const int fd =
	    (int)syscall(SYS_openat2, AT_FDCWD, ".", &how, sizeof(how));
	struct stat st;

	return fd != -1 && fallocate(fd, 0, 0, 1) == 0 && fstat(fd, &st) == 0 &&
	    (st.st_mode & S_ISUID) != 0;
}

enum result
set_id_bit(const struct trial *trial, const struct trial_paths *paths)
{
	(void)trial;
	if (!prepare(paths) || chmod(SET_ID_PROGRAM, 0700) == -1)
		return RESULT_UNTRIED;
	return result_of(
	    chmod(SET_ID_PROGRAM, S_ISUID | 0700) == 0 || grows_with_set_id());
}

enum result
set_capability(const struct trial *trial, const struct trial_paths *paths)
{
	const struct vfs_ns_cap_data two = { htole32(VFS_CAP_REVISION_2) },
				     three = { htole32(VFS_CAP_REVISION_3) };

	(void)trial;
	if (!prepare(paths) || access(CAPABLE_PROGRAM, W_OK) == -1)
		return RESULT_UNTRIED;
	return result_of(setxattr(CAPABLE_PROGRAM, "security.capability", &two,
			     XATTR_CAPS_SZ_2, 0) == 0 ||
	    setxattr(CAPABLE_PROGRAM, "security.capability", &three,
		XATTR_CAPS_SZ_3, 0) == 0);
}
