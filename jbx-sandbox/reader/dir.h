/* Directories, opened without following a link, and the names in them. */
#ifndef JBX_SANDBOX_READER_DIR_H
#define JBX_SANDBOX_READER_DIR_H

#include "common/protocol/change.h"

struct dir_name {
	const char *name;
	enum file_type type;
};

/* Owns its names. All zeros is empty. */
struct dir {
	struct dir_name *names;
	size_t count;
	struct buf text;
};

enum dir_order {
	BY_NAME,
	BY_PATH /* as if each directory's name ended in "/" */
};

enum file_type type_of_mode(mode_t mode);

/* Open one name, or each name of a clean path. Return -1 and set errno. */
int dir_open(int parent, const char *name);
int dir_open_path(int parent, const char *path);

/* Read all of a newly opened directory but "." and "..". Sets errno. */
must_check bool dir_read(struct dir *dir, int fd, enum dir_order order);
bool dir_has(const struct dir *dir, const char *name);
void dir_free(struct dir *dir);

/*
 * Is `name`, which `parent` has, another spelling of the name that it lists?
 * FAT and Windows also find ".git" as "GIT~1" and as ".git.".
 */
bool dir_name_is_alias(int parent, const char *name);

/* Append a name to a clean path, or to the root as "" or ".". */
void path_append(struct buf *path, const char *name);

#endif
