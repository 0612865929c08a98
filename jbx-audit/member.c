#include "jbx-audit/member.h"

#include <sys/param.h>

#include <errno.h>
#include <unistd.h>

#include "common/base/log.h"

#define PIECE KIB(256)

struct loading {
	struct buf *out;
	size_t most;
};

bool
member_read(const struct member *member,
    bool (*take)(void *arg, struct span piece), void *arg)
{
	autofree uint8_t *piece = xmalloc(PIECE);
	uint64_t done = 0;
	ssize_t len;

	do {
		len = !member->in_export ?
		    read_full(member->fd, piece, PIECE) :
		    pread(member->fd, piece,
			(size_t)MIN(member->size - done, PIECE),
			(off_t)(member->offset + done));
		done += (uint64_t)len;
	} while (len > 0 && take(arg, SPAN(piece, (size_t)len)));
	return len != -1;
}

static void
read_or_exit(const struct member *member,
    bool (*take)(void *arg, struct span piece), void *arg)
{
	if (!member_read(member, take, arg))
		fatal_usage(
		    "cannot read %s: %s", member->name, strerror(errno));
}

static bool
load_piece(void *arg, struct span piece)
{
	const struct loading *loading = arg;

	buf_add(loading->out, piece.data,
	    MIN(piece.len, loading->most - loading->out->len));
	return loading->out->len < loading->most;
}

void
member_load(const struct member *member, size_t most, struct buf *out)
{
	read_or_exit(member, load_piece, &(struct loading){ out, most });
}

static bool
hash_piece(void *hasher, struct span piece)
{
	hasher_add(hasher, piece);
	return true;
}

struct digest
member_hash(const struct member *member)
{
	struct hasher hasher;

	hasher_init(&hasher);
	read_or_exit(member, hash_piece, &hasher);
	return hasher_finish(&hasher);
}
