#include "jbx-sandbox/draft/stamps.h"

#include <sys/param.h>

#include "common/protocol/messages.h"

#define SILENCE_MS 5000

/* The rows wait here, since the box reads none until its pre-scan is over. */
struct stamper {
	int socket;
	struct buf path;
	struct buf rows;
	uint64_t last_sent; /* by now_ms() */
	bool lost;
};

/* Send the last `len` bytes of the rows. Their order does not matter. */
static void
send_rows(struct stamper *s, size_t len)
{
	s->rows.len -= len;
	s->lost = s->lost ||
	    !msg_send_with(s->socket, MSG_DRAFT_STAMPS, 0, NULL,
		SPAN(buf_span(&s->rows).data + s->rows.len, len));
	s->last_sent = now_ms();
}

/* What cannot be read has no stamp, and so can only be a conflict. */
static void
/* NOLINTNEXTLINE(misc-no-recursion): LIMIT_DRAFT_DEPTH bounds it. */
stamp_directory(struct stamper *s, const struct layers *dir)
{
	autolisting struct listing listing = { 0 };
	const size_t len = s->path.len;
	const char *name;

	if (!listing_open(&listing, dir, true))
		return;
	while (!s->lost && (name = listing_next(&listing)) != NULL) {
		autolayers struct layers inner = LAYERS_CLOSED;
		struct node node;

		if (strcmp(name, ".git") == 0 || !layers_look(dir, name, &node))
			continue;
		s->path.len = len;
		path_append(&s->path, name);
		buf_put_u64(&s->rows, stamp_of_path(buf_cstr(&s->path)));
		buf_put_u64(&s->rows,
		    node.in_upper || dir->covered ? STAMP_KEPT :
						    stamp_of_stat(&node.old));
		if (now_ms() - s->last_sent > SILENCE_MS)
			send_rows(s, 2 * sizeof(uint64_t));
		if (!node_has_directory(&node))
			continue;

		/* The box may yet make its own directory readable again. */
		if (layers_enter(dir, &node, &inner) || inner.project != -1)
			stamp_directory(s, &inner);
	}
}

bool
stamps_send(int socket, const struct layers *root)
{
	struct stamper s = { socket, .last_sent = now_ms() };

	stamp_directory(&s, root);
	while (s.rows.len > 0)
		send_rows(&s, MIN(s.rows.len, STAMP_BATCH));
	send_rows(&s, 0);
	buf_free(&s.path);
	buf_free(&s.rows);
	return !s.lost;
}
