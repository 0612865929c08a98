/* A state directory with one session in it, for a test to use and remove. */
#ifndef REGRESS_UNIT_SCRATCH_H
#define REGRESS_UNIT_SCRATCH_H

#include "regress/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/state/state.h"

struct scratch {
	char *root;
	struct state state;
	struct session_dir dir;
	struct error error;
};

static inline void
scratch_open(struct scratch *s)
{
	const char *tmp = getenv("TMPDIR");

	s->root = xasprintf("%s/jbx-XXXXXX", tmp != NULL ? tmp : "/tmp");
	assert_non_null(mkdtemp(s->root));
	setenv("XDG_STATE_HOME", s->root, 1);
	assert_true(state_open(&s->state, true, &s->error));
	assert_true(session_dir_create(&s->dir, &s->state, &s->error));
}

static inline int
scratch_remove(
    const char *path, const struct stat *st, int type, struct FTW *where)
{
	(void)st;
	(void)type;
	(void)where;
	return remove(path);
}

static inline void
scratch_close(struct scratch *s)
{
	session_dir_close(&s->dir);
	state_close(&s->state);
	assert_int_equal(
	    nftw(s->root, scratch_remove, 8, FTW_DEPTH | FTW_PHYS), 0);
	free(s->root);
}

/* Replace `out` with a file of the session's. */
static inline void
scratch_read(const struct scratch *s, const char *name, struct buf *out)
{
	autoclose int fd = openat(s->dir.fd, name, O_RDONLY);
	const off_t size = lseek(fd, 0, SEEK_END);

	assert_true(size >= 0);
	out->len = 0;
	assert_int_equal(
	    pread(fd, buf_reserve(out, (size_t)size), (size_t)size, 0), size);
	out->len = (size_t)size;
}

static inline void
scratch_write(const struct scratch *s, const char *name, struct span data)
{
	autoclose int fd = openat(s->dir.fd, name, O_WRONLY | O_TRUNC);

	assert_true(write_all(fd, data.data, data.len));
}

#endif
