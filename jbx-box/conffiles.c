#include "jbx-box/conffiles.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <nettle/md5.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/policy/path.h"
#include "jbx-box/files.h"

#define PACKAGES "/var/lib/dpkg/status"
#define PACKAGES_MAX MIB(64)
#define CONFFILE_MAX MIB(1)

/* In the state directory. Its time is that of the list that it was made by. */
#define CACHE_NAME "conffiles"

static bool
has_checksum(struct span text, const char *expected)
{
	uint8_t sum[MD5_DIGEST_SIZE];
	char hex[2 * sizeof(sum) + 1];
	struct md5_ctx md5;

	md5_init(&md5);
	md5_update(&md5, text.len, text.data);
	md5_digest(&md5, sizeof(sum), sum);
	sodium_bin2hex(hex, sizeof(hex), sum, sizeof(sum));
	return strcmp(hex, expected) == 0;
}

/* Each directory on the way must be open to everyone, too. */
static bool
is_for_everyone(const char *path, struct stat *st)
{
	autofree char *parent = xstrdup(path);

	for (char *end; (end = strrchr(parent, '/')) != parent;) {
		*end = '\0';
		if (stat(parent, st) == -1 || !(st->st_mode & S_IXOTH))
			return false;
	}
	return stat(path, st) == 0 && S_ISREG(st->st_mode) &&
	    (st->st_mode & S_IROTH);
}

/* A running box may be reading the copy, so one that is right is left alone. */
static bool
store(const char *copy, struct span text, bool executable)
{
	autobuf struct buf old = { 0 };

	if (read_file(copy, CONFFILE_MAX, &old) &&
	    span_equal(buf_span(&old), text))
		return true;
	return (write_file(copy, text) ||
		   (make_parents(copy) && write_file(copy, text))) &&
	    (!executable || chmod(copy, 0755) == 0);
}

bool
conffile_parse(char *line, const char **path, const char **checksum)
{
	char *blank = strrchr(line, ' ');

	if (strncmp(line, " /etc/", strlen(" /etc/")) != 0 || blank == line)
		return false;
	*blank = '\0';
	*path = line + 1;
	*checksum = blank + 1;
	return path_is_clean(*path + 1);
}

static bool
copy_if_public(const char *cache, char *line, struct strmap *copies)
{
	autobuf struct buf text = { 0 };
	autofree char *copy = NULL;
	const char *path, *checksum;
	struct stat st;

	if (!conffile_parse(line, &path, &checksum) ||
	    !is_for_everyone(path, &st) ||
	    !read_file(path, CONFFILE_MAX, &text) ||
	    !has_checksum(buf_span(&text), checksum))
		return true;
	copy = xasprintf("%s%s", cache, path);
	strmap_put(copies, span_of(copy), true);

	/* A file that has become a directory, or the reverse, is left out. */
	return store(copy, buf_span(&text), st.st_mode & S_IXOTH) ||
	    errno == EISDIR || errno == ENOTDIR;
}

/* rmdir(2) passes over each directory that still holds a copy. */
static void
remove_others(char *top, const struct strmap *copies)
{
	FTS *walk = xcheck(fts_open(
	    (char *[]){ top, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL));

	for (const FTSENT *entry; (entry = fts_read(walk)) != NULL;)
		if (entry->fts_info == FTS_DP && entry->fts_level > 0)
			rmdir(entry->fts_path);
		else if (entry->fts_info == FTS_F &&
		    !strmap_get(copies, span_of(entry->fts_path), NULL))
			unlink(entry->fts_path);
	fts_close(walk);
}

/* Readable to all, in a private directory: root's box runs as another user. */
static bool
refresh(const char *cache, char *top)
{
	const mode_t mask = umask(022);
	autobuf struct buf packages = { 0 };
	struct strmap copies = { 0 };
	bool good = read_file(PACKAGES, PACKAGES_MAX, &packages) &&
	    (mkdir(top, 0755) == 0 || errno == EEXIST);
	autofree char *lines = xstrdup(buf_cstr(&packages));

	for (char *rest = lines; good && rest != NULL;)
		good = copy_if_public(cache, strsep(&rest, "\n"), &copies);
	if (good)
		remove_others(top, &copies);
	strmap_free(&copies);
	umask(mask);
	return good;
}

static bool
is_current(int cache, const struct timespec *changed)
{
	struct stat st;

	return fstat(cache, &st) == 0 && st.st_mtim.tv_sec == changed->tv_sec &&
	    st.st_mtim.tv_nsec == changed->tv_nsec;
}

char *
conffiles_get(const struct state *state)
{
	autofree char *path = xasprintf("%s/" CACHE_NAME, state->path);
	autoclose int cache = -1;
	struct stat st;
	char *top;

	if (access(PACKAGES, R_OK) == -1 || stat(PACKAGES, &st) == -1)
		return NULL;
	top = xasprintf("%s/etc", path);
	if ((mkdir(path, 0700) == -1 && errno != EEXIST) ||
	    (cache = open_directory(AT_FDCWD, path)) == -1 ||
	    flock(cache, LOCK_EX) == -1 ||
	    ((!is_current(cache, &st.st_mtim) || access(top, F_OK) == -1) &&
		(!refresh(path, top) ||
		    futimens(cache,
			(struct timespec[]){ st.st_mtim, st.st_mtim }) == -1)))
		fatal("cannot copy the packages' files in /etc to %s: %s", path,
		    strerror(errno));
	return top;
}
