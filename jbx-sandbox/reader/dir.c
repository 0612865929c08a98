#include "jbx-sandbox/reader/dir.h"

#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum file_type
type_of_mode(mode_t mode)
{
	if (S_ISREG(mode))
		return FT_FILE;
	if (S_ISDIR(mode))
		return FT_DIRECTORY;
	return S_ISLNK(mode) ? FT_SYMLINK : FT_OTHER;
}

/*
 * Not O_PATH: the pre-scan cannot find the .jailboxignore files below a
 * directory that may be searched but not read, so no path may pass through it.
 */
int
dir_open(int parent, const char *name)
{
	return openat(
	    parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int
dir_open_path(int parent, const char *path)
{
	autofree char *copy = xstrdup(path);
	char *rest = copy;
	int fd = dir_open(parent, strsep(&rest, "/"));

	while (fd != -1 && rest != NULL) {
		autoclose const int above = fd;

		fd = dir_open(above, strsep(&rest, "/"));
	}
	return fd;
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp(((const struct dir_name *)a)->name,
	    ((const struct dir_name *)b)->name);
}

static int
path_byte(const struct dir_name *name, size_t i)
{
	if (name->name[i] == '\0' && name->type == FT_DIRECTORY)
		return '/';
	return (uint8_t)name->name[i];
}

static int
compare_paths(const void *left, const void *right)
{
	const struct dir_name *a = left, *b = right;
	size_t i = 0;

	while (a->name[i] != '\0' && a->name[i] == b->name[i])
		i++;
	return path_byte(a, i) - path_byte(b, i);
}

/* Keep a name in dir->text, after a byte for its type. */
static void
keep(struct dir *dir, int fd, const struct dirent64 *record)
{
	const char *name = record->d_name;
	struct stat st = { .st_mode = (mode_t)DTTOIF(record->d_type) };

	if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return;
	if (record->d_type == DT_UNKNOWN &&
	    fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW) == -1)
		return;
	buf_put_u8(&dir->text, (uint8_t)type_of_mode(st.st_mode));
	buf_add(&dir->text, name, strlen(name) + 1);
	dir->count++;
}

bool
dir_read(struct dir *dir, int fd, enum dir_order order)
{
	_Alignas(struct dirent64) char records[KIB(32)];
	const char *next;
	ssize_t len;

	while ((len = getdents64(fd, records, sizeof(records))) > 0) {
		const struct dirent64 *record;

		for (ssize_t at = 0; at < len; at += record->d_reclen) {
			record = (const struct dirent64 *)(records + at);
			keep(dir, fd, record);
		}
	}
	if (len == -1) {
		const int error = errno;

		dir_free(dir);
		errno = error;
		return false;
	}
	dir->names = xcalloc(dir->count, sizeof(*dir->names));
	next = (const char *)dir->text.data;
	for (size_t i = 0; i < dir->count; i++) {
		dir->names[i].type = (enum file_type)next[0];
		dir->names[i].name = next + 1;
		next += strlen(next + 1) + 2;
	}
	qsort(dir->names, dir->count, sizeof(*dir->names),
	    order == BY_NAME ? compare_names : compare_paths);
	return true;
}

bool
dir_has(const struct dir *dir, const char *name)
{
	for (size_t i = 0; i < dir->count; i++)
		if (strcmp(dir->names[i].name, name) == 0)
			return true;
	return false;
}

void
dir_free(struct dir *dir)
{
	free(dir->names);
	buf_free(&dir->text);
	*dir = (struct dir){ 0 };
}

void
path_append(struct buf *path, const char *name)
{
	if (path->len == 1 && path->data[0] == '.')
		path->len = 0;
	if (path->len > 0)
		buf_add_str(path, "/");
	buf_add_str(path, name);
}

bool
dir_name_is_alias(int parent, const char *name)
{
	const char *tilde = strchr(name, '~');
	autoclose int fd = -1;
	struct dir dir = { 0 };
	bool listed;

	if (strchr(". ", name[strlen(name) - 1]) == NULL &&
	    (tilde == NULL || tilde[1] == '\0'))
		return false;
	if ((fd = dir_open(parent, ".")) == -1 || !dir_read(&dir, fd, BY_NAME))
		return true;
	listed = dir_has(&dir, name);
	dir_free(&dir);
	return !listed;
}
