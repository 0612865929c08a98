#include "jbx-box/vm/initramfs.h"

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/log.h"
#include "jbx-box/files.h"
#include "jbx-box/vm/machine.h"

#define CACHE_NAME "initramfs"
#define MEMBER_MAX MIB(256)
#define UNUSED_SECONDS (7 * 24 * 60 * 60)

/* Files on the host, and the paths that they have in the archive. */
struct members {
	struct strlist from;
	struct strlist to;
};

static void
add_member(struct members *members, const char *from, const char *to)
{
	strlist_add(&members->from, from);
	strlist_add(&members->to, to);
}

static int
add_library(struct dl_phdr_info *info, size_t size, void *members)
{
	(void)size;
	if (info->dlpi_name[0] == '/')
		add_member(members, info->dlpi_name, info->dlpi_name);
	return 0;
}

static void
pad(struct buf *archive)
{
	while (archive->len % 4 != 0)
		buf_put_u8(archive, 0);
}

/* In cpio's "newc" format, which is the one that the kernel reads. */
static void
put_entry(struct buf *archive, const char *name, mode_t mode, struct span data)
{
	buf_printf(archive, "070701%08X%08X%016X%08X%08X%08zX%032X%08zX%08X",
	    0U, (unsigned int)mode, 0U, 1U, 0U, data.len, 0U, strlen(name) + 1,
	    0U);
	buf_add(archive, name, strlen(name) + 1);
	pad(archive);
	buf_add_span(archive, data);
	pad(archive);
}

static void
put_member(struct buf *archive, const char *from, const char *to)
{
	autobuf struct buf data = { 0 };

	for (const char *end = to; (end = strchr(end + 1, '/')) != NULL;) {
		autofree char *parent =
		    xstrndup(to + 1, (size_t)(end - to) - 1);

		put_entry(archive, parent, S_IFDIR | 0755, span_of(""));
	}
	if (!read_file(from, MEMBER_MAX, &data))
		fatal("cannot read %s: %s", from, strerror(errno));
	put_entry(archive, to + 1, S_IFREG | 0755, buf_span(&data));
}

static struct digest_text
fingerprint(const struct members *members)
{
	autobuf struct buf marks = { 0 };
	struct digest digest;

	for (size_t i = 0; i < members->from.count; i++) {
		struct stat st = { 0 };

		stat(members->from.items[i], &st);
		buf_put_string(&marks, members->from.items[i]);
		buf_put_u64(&marks, st.st_ino);
		buf_put_u64(&marks, (uint64_t)st.st_size);
		buf_put_u64(&marks, (uint64_t)st.st_ctim.tv_sec);
		buf_put_u64(&marks, (uint64_t)st.st_ctim.tv_nsec);
	}
	digest = digest_of(buf_span(&marks));
	return digest_format(&digest);
}

static void
remove_unused(int cache)
{
	struct strlist names = { 0 };
	struct stat st;

	if (list_names(cache, ".", &names))
		for (size_t i = 0; i < names.count; i++)
			if (fstatat(cache, names.items[i], &st, 0) == 0 &&
			    time(NULL) - st.st_mtime > UNUSED_SECONDS)
				unlinkat(cache, names.items[i], 0);
	strlist_free(&names);
}

/* Readable to all, in a private directory: root's box runs as another user. */
static bool
store(int cache, const char *name, const struct members *members)
{
	autobuf struct buf archive = { 0 };

	for (size_t i = 0; i < members->from.count; i++)
		put_member(
		    &archive, members->from.items[i], members->to.items[i]);
	put_entry(&archive, "TRAILER!!!", 0, span_of(""));
	remove_unused(cache);
	return state_write_file(cache, name, buf_span(&archive)) &&
	    fchmodat(cache, name, 0644, 0) == 0;
}

char *
initramfs_get(
    const struct state *state, const char *self, const struct strlist *modules)
{
	struct members members = { 0 };
	struct digest_text key;
	const char *name;
	autoclose int cache = -1;

	add_member(&members, self, "/init");
	dl_iterate_phdr(add_library, &members);
	if (access("/etc/ld.so.cache", R_OK) == 0)
		add_member(&members, "/etc/ld.so.cache", "/etc/ld.so.cache");
	for (size_t i = 0; i < modules->count; i++) {
		autofree char *to = xasprintf(GUEST_MODULES "/%03zu-%s", i,
		    strrchr(modules->items[i], '/') + 1);

		add_member(&members, modules->items[i], to);
	}
	key = fingerprint(&members);
	name = key.text + strlen(DIGEST_PREFIX);

	if ((mkdirat(state->fd, CACHE_NAME, 0700) == -1 && errno != EEXIST) ||
	    (cache = open_directory(state->fd, CACHE_NAME)) == -1 ||
	    (utimensat(cache, name, NULL, 0) == -1 &&
		!store(cache, name, &members)))
		fatal("cannot write %s/" CACHE_NAME ": %s", state->path,
		    strerror(errno));
	strlist_free(&members.from);
	strlist_free(&members.to);
	return xasprintf("%s/" CACHE_NAME "/%s", state->path, name);
}
