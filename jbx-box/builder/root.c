/* The box's file system, which both back ends share. Nothing here is freed. */
#include <sys/mount.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/spawn/launch.h"
#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"
#include "jbx-box/net/link.h"

/* Each is there as it is on the host: a link, a read-only mount, or absent. */
static const char system_paths[] =
    "/{usr,bin,sbin,lib,lib32,lib64,libx32,nix/store,gnu/store}";

/* The parts of /etc that programs need and that tell nothing of the host. */
static const char settings[] =
    "/etc/{alternatives,ld.so.cache,ld.so.conf,ld.so.conf.d,localtime,"
    "os-release,debian_version,protocols,services,mime.types,terminfo,inputrc,"
    "fonts,ssl/certs,ssl/cert.pem,ssl/openssl.cnf,ca-certificates/extracted,"
    "pki/ca-trust/extracted,pki/tls/certs,pki/tls/cert.pem,pki/tls/openssl.cnf,"
    "crypto-policies,java-*}";

static const struct {
	const char *path;
	const char *text;
} own_files[] = {
	{ "/etc/passwd",
	    "root:x:0:0:root:" BOX_HOME ":/bin/sh\n"
	    "box::1000:1000:box:" BOX_HOME ":/bin/sh\n"
	    "nobody:x:65534:65534:nobody:/:/bin/false\n" },
	{ "/etc/group", "root:x:0:\nbox:x:1000:\nnogroup:x:65534:\n" },
	{ "/etc/hostname", "box\n" },
	{ "/etc/hosts", "127.0.0.1 localhost box\n::1 localhost\n" },
	{ "/etc/nsswitch.conf",
	    "passwd: files\ngroup: files\nhosts: files dns\n" },
	{ "/etc/resolv.conf", "nameserver " BOX_RESOLVER "\noptions edns0\n" },
};

static const char *const empty_directories[] = { "/dev/", "/proc/", "/sys/",
	BOX_WORKSPACE "/", BOX_PINS "/", BOX_GUEST_ROOT "/" };

struct source {
	const char *inside;
	int tree;
	const char *link; /* in place of a tree */
};

struct sources {
	struct source *items;
	size_t count;
	size_t capacity;
};

static void
add(struct sources *sources, struct source source)
{
	sources->items = xgrow(
	    sources->items, sources->count, &sources->capacity, sizeof(source));
	sources->items[sources->count++] = source;
}

static void
add_tree(struct sources *sources, const char *outside, const char *inside,
    bool writable)
{
	if (outside != NULL)
		add(sources,
		    (struct source){
			inside, tree_copy(AT_FDCWD, outside, writable) });
}

/* A link in /etc may lead out of sight, so there the file itself is taken. */
static void
add_matches(struct sources *sources, const char *pattern, bool keep_links)
{
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		char target[PATH_MAX] = "";

		if (keep_links &&
		    readlink(path, target, sizeof(target) - 1) != -1)
			add(sources,
			    (struct source){ path, -1, xstrdup(target) });
		else if (access(path, F_OK) == 0)
			add_tree(sources, path, path, false);
	}
}

/* Our own programs find their helpers from where they are. */
static void
add_programs(struct sources *sources, const struct box_plan *plan)
{
	add_tree(sources, plan->self, BOX_PROGRAM, false);
	if (plan->relayc != NULL)
		add_tree(sources, plan->monitor, BOX_BIN "/jailbox", false);
	add_tree(
	    sources, plan->relayc, BOX_BIN "/" HELPER_DIR "/jbx-relayc", false);
	add_tree(sources, plan->kernel, BOX_KERNEL, false);
	add_tree(sources, plan->initramfs, BOX_INITRAMFS, false);
#ifdef PROFILE_DIR
	/* Only regress/coverage defines it. */
	add_tree(sources, PROFILE_DIR, PROFILE_DIR, true);
#endif
}

struct sources *
root_gather(const struct box_plan *plan)
{
	const enum sharing sharing = plan->options->sharing;
	struct sources *sources = xcalloc(1, sizeof(*sources));

	add_matches(sources, system_paths, true);
	add_matches(sources, settings, false);
	add_programs(sources, plan);
	for (size_t i = 0; i < plan->toolchains.count; i++)
		add_tree(sources, plan->toolchains.items[i],
		    plan->toolchains.items[i], false);
	add_tree(sources, plan->home, BOX_HOME, true);

	/* The working directory is the project that was checked. */
	if (sharing != SHARE_TOOLS_ONLY)
		add_tree(sources, ".", BOX_WORKSPACE, sharing == SHARE_WRITE);
	return sources;
}

/* The builder's path for one in the box, with the directories above it made. */
static char *
staged(const char *inside)
{
	char *path = xasprintf(STAGE_ROOT "%s", inside);

	if (!make_parents(path))
		builder_fail("make a place for %s in the box", inside);
	return path;
}

static void
mount_scratch(const char *path, const char *mode)
{
	if ((mkdir(path, 0755) == -1 && errno != EEXIST) ||
	    mount("tmpfs", path, "tmpfs", MS_NOSUID | MS_NODEV, mode) == -1)
		builder_fail("take up the box's namespaces: mount %s", path);
}

static void
place(const struct source *source)
{
	const char *path = staged(source->inside);
	struct stat st;

	if (source->link != NULL) {
		if (symlink(source->link, path) == -1)
			builder_fail("make the link %s", source->inside);
		return;
	}
	if (fstat(source->tree, &st) == -1 ||
	    ((S_ISDIR(st.st_mode) ? mkdir(path, 0755) :
				    mknod(path, S_IFREG, 0)) == -1 &&
		errno != EEXIST))
		builder_fail("make a place for %s in the box", source->inside);
	tree_attach(source->tree, AT_FDCWD, path);
}

/* Under /usr or a toolchain, a directory would show with nothing masked. */
static void
cover(const char *outside)
{
	autoclose const int fd = open_in_box(outside);
	struct stat here, there;

	if (fd != -1 && fstat(fd, &here) == 0 &&
	    (stat(outside, &there) == -1 || there.st_dev == here.st_dev))
		tree_attach(
		    tree_copy(AT_FDCWD, STAGE_NO_DIRECTORY, false), fd, "");
}

void
root_build(const struct box_plan *plan, struct sources *sources)
{
	const char *const private[] = { plan->project.path, plan->state.path,
		plan->users_home };
	const mode_t mask = umask(022);

	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == -1)
		builder_fail(
		    "take up the box's namespaces: part from the host");
	mount_scratch(STAGE, "mode=0755");
	if (mknod(STAGE_NO_FILE, S_IFREG, 0) == -1 ||
	    mkdir(STAGE_NO_DIRECTORY, 0) == -1)
		builder_fail("make the masks");
	mount_scratch(STAGE_ROOT, "mode=0755");
	mount_scratch(staged("/tmp"), "mode=1777");
	mount_scratch(staged("/var/tmp"), "mode=1777");
	mount_scratch(staged(BOX_RUNTIME), "mode=0755");
	if (plan->home == NULL)
		mount_scratch(staged(BOX_HOME), "mode=0700");
	for (size_t i = 0; i < nitems(empty_directories); i++)
		staged(empty_directories[i]);
	for (size_t i = 0; i < nitems(own_files); i++)
		if (!write_file(
			staged(own_files[i].path), span_of(own_files[i].text)))
			builder_fail("write %s", own_files[i].path);

	for (size_t i = 0; i < sources->count; i++)
		place(&sources->items[i]);
	for (size_t i = 0; i < nitems(private); i++)
		if (private[i] != NULL &&
		    !host_path_within(private[i], BOX_WORKSPACE) &&
		    !host_path_within(private[i], BOX_HOME))
			cover(private[i]);
	tree_make_read_only(STAGE_ROOT, false);

	/* Devices stay usable, but their owner cannot change their modes. */
	tree_make_read_only("/dev", true);
	umask(mask);
}
