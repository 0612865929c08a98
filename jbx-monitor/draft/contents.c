/* Getting contents from a draft's reader. Each must have the hash it reported.
 */
#include <sys/param.h>

#include <errno.h>

#include "common/protocol/write_order.h"
#include "jbx-monitor/draft/internal.h"

/* `bytes` points into `body`, which is replaced by the reply. */
static enum status
ask_for_bytes(struct changeset *set, enum msg_type type, struct buf *body,
    struct span *bytes)
{
	struct worker *reader = &set->private->reader;
	enum status status;
	struct cursor in;

	worker_send(reader, type, true, body, SPAN("", 0));
	in = worker_receive(reader, MSG_DRAFT_BYTES, body);
	status = cursor_enum(&in, ST_COUNT);
	*bytes = cursor_bytes(&in, body->len);
	reader->lost = !cursor_end(&in);
	return reader->lost ? ST_ENDED : status;
}

static void
put_read(struct buf *body, const struct item *item, bool new, uint64_t offset)
{
	buf_put_string(body, item->change.path);
	buf_put_u8(body, new);
	buf_put_u64(body, offset);
	buf_put_u32(body,
	    (uint32_t)MIN(
		(new ? item->new_size : item->old_size) - offset, LIMIT_FILE));
}

static enum status
read_piece(struct changeset *set, const struct item *item, bool new,
    uint64_t offset, struct buf *body, struct span *piece)
{
	const uint64_t size = new ? item->new_size : item->old_size;
	enum status status;

	body->len = 0;
	put_read(body, item, new, offset);
	status = ask_for_bytes(set, MSG_DRAFT_READ, body, piece);
	return status == ST_OK && piece->len != MIN(size - offset, LIMIT_FILE) ?
	    ST_CONFLICT :
	    status;
}

static bool
cannot_read(const struct item *item, enum status status, struct error *error)
{
	if (status == ST_ENDED)
		return reader_lost(error);
	return fail(error, "cannot read %.400s: %s", item->change.path,
	    status == ST_CONFLICT ? "it has just changed" :
				    status_text(status));
}

/* What the draft itself made at a hidden path is no secret of the project's. */
bool
item_has_contents(const struct item *item)
{
	const struct draft_path *path = path_of(item);
	const struct change *change = &item->change;

	if (path->hidden)
		return path->examined <= EXAMINED_HIDDEN &&
		    change->before.type == FT_ABSENT &&
		    change->after.type == FT_FILE && !path->in_git;
	return path->examined == EXAMINED_WHOLLY;
}

static bool
may_show(const struct item *item, struct error *error)
{
	if (!item_has_contents(item))
		return fail(error, "the content of %.400s is not shown",
		    item->change.path);
	return MAX(item->old_size, item->new_size) <= LIMIT_FILE ||
	    fail(error, "%.400s is too large to show, at over 10 MiB",
		item->change.path);
}

static bool
load_side(struct changeset *set, const struct item *item, bool new,
    struct buf *out, struct error *error)
{
	const struct file_state *state =
	    new ? &item->change.after : &item->change.before;
	autobuf struct buf body = { 0 };
	enum status status;
	struct digest hash;
	struct span piece;

	out->len = 0;
	if (!state_has_content(state))
		return true;
	status = read_piece(set, item, new, 0, &body, &piece);
	hash = digest_of(piece);
	if (status != ST_OK || !digest_equal(&hash, &state->hash))
		return cannot_read(
		    item, status != ST_OK ? status : ST_CONFLICT, error);
	buf_add_span(out, piece);
	return true;
}

bool
changeset_load(struct changeset *set, const struct item *item, struct buf *old,
    struct buf *new, struct error *error)
{
	return may_show(item, error) &&
	    load_side(set, item_origin(item), false, old, error) &&
	    load_side(set, item, true, new, error);
}

bool
changeset_score(struct changeset *set, const struct item *item,
    struct span content, uint8_t *score, struct buf *flags, struct error *error)
{
	struct worker *reader = &set->private->reader;
	autobuf struct buf body = { 0 };
	struct cursor in;

	if (content.len > LIMIT_FILE)
		return fail(error, "%.400s is too large for the guard",
		    item->change.path);
	buf_put_string(
	    &body, (item->from != NULL ? item->from : item)->change.path);
	buf_put_string(&body, item->change.path);
	buf_put_length(&body, content.len);
	worker_send(reader, MSG_DRAFT_SCORE, true, &body, content);
	in = worker_receive(reader, MSG_DRAFT_SCORED, &body);
	*score = cursor_enum(&in, SCORE_MAX + 1);
	buf_add_str(flags, cursor_string(&in, LIMIT_NOTE));
	reader->lost = !cursor_end(&in);
	return !reader->lost || reader_lost(error);
}

/* A patch knows no directories. */
static void
put_side(struct buf *out, const struct file_state *state)
{
	state_put(out,
	    state_has_content(state) ? state :
				       &(struct file_state){ FT_ABSENT });
}

bool
contents_render(struct changeset *set, const struct item *item,
    enum rendering rendering, struct buf *out, struct error *error)
{
	autobuf struct buf body = { 0 };
	enum status status;
	struct span text;

	out->len = 0;
	if (!item_is_mere_rename(item) && !may_show(item, error))
		return false;
	buf_put_u8(&body, (uint8_t)rendering);
	buf_put_string(&body, set->prefix);
	buf_put_string(
	    &body, (item->from != NULL ? item->from : item)->change.path);
	buf_put_string(&body, item->change.path);
	put_side(&body, &item_origin(item)->change.before);
	put_side(&body, &item->change.after);
	status = ask_for_bytes(set, MSG_DRAFT_RENDER, &body, &text);
	buf_add_span(out, text);
	return status == ST_OK || cannot_read(item, status, error);
}

void
contents_count_lines(struct changeset *set, struct item *item)
{
	autobuf struct buf counts = { 0 };
	struct error ignored;
	struct cursor in;

	if (!contents_render(set, item, RENDER_LINE_COUNTS, &counts, &ignored))
		return;
	in = cursor_over(buf_span(&counts));
	item->lines_added = cursor_u64(&in);
	item->lines_removed = cursor_u64(&in);
}

bool
changeset_patch(struct changeset *set, const struct item *item, struct buf *out,
    struct error *error)
{
	return contents_render(set, item, RENDER_PATCH, out, error);
}

/* The store checks the hash, with the last piece. */
static enum status
save_side(struct changeset *set, const struct item *item, bool new,
    struct store *store, struct error *error)
{
	const struct file_state *state =
	    new ? &item->change.after : &item->change.before;
	const uint64_t size = new ? item->new_size : item->old_size;
	autobuf struct buf body = { 0 };
	enum status status = ST_OK;
	uint64_t offset = 0;
	struct span piece;

	if (!state_has_content(state) || store_has(store, &state->hash))
		return ST_OK;
	do {
		status = read_piece(set, item, new, offset, &body, &piece);
		offset += piece.len;
		if (status != ST_OK ||
		    store_save(store, piece,
			offset == size ? &state->hash : NULL, error))
			continue;
		if (errno != EBADMSG)
			return ST_NO_SPACE;
		status = ST_CONFLICT;
	} while (status == ST_OK && offset < size);
	if (status != ST_OK) {
		store_abandon(store);
		cannot_read(item, status, error);
	}
	return status;
}

enum status
contents_save(struct changeset *set, const struct item *item,
    struct store *store, struct error *error)
{
	const enum status status = save_side(set, item, false, store, error);

	if (status != ST_OK || item->in_part)
		return status;
	return save_side(set, item, true, store, error);
}

/* Ask for one side, and append the hash that it must have to `hashes`. */
static uint64_t
want_side(
    struct buf *body, struct buf *hashes, const struct item *item, bool new)
{
	const struct file_state *state =
	    new ? &item->change.after : &item->change.before;
	const uint64_t size = new ? item->new_size : item->old_size;

	if (!path_of(item)->chosen || !state_has_content(state) ||
	    size > LIMIT_SLICE)
		return 0;
	put_read(body, item, new, 0);
	buf_add_span(hashes, digest_span(&state->hash));
	return size;
}

size_t
contents_prefetch(struct changeset *set, size_t next, struct store *store)
{
	struct worker *reader = &set->private->reader;
	autobuf struct buf body = { 0 }, hashes = { 0 };
	struct cursor in, wanted;
	uint64_t bytes = 0;

	for (; next < set->count && bytes < LIMIT_SLICE &&
	     body.len < MSG_SMALL / 2;
	     next++) {
		bytes += want_side(&body, &hashes, set->items[next], false);
		bytes += want_side(&body, &hashes, set->items[next], true);
	}
	if (body.len == 0)
		return next;
	worker_send(reader, MSG_DRAFT_READ, true, &body, SPAN("", 0));
	in = worker_receive(reader, MSG_DRAFT_BYTES, &body);
	for (wanted = cursor_over(buf_span(&hashes));
	     cursor_more(&wanted) && !in.bad;) {
		const struct digest hash = cursor_digest(&wanted);
		const enum status status = cursor_enum(&in, ST_COUNT);
		const struct span content = cursor_bytes(&in, LIMIT_SLICE);
		maybe_unused bool saved;
		struct error ignored;

		saved = status == ST_OK &&
		    (store_has(store, &hash) ||
			store_save(store, content, &hash, &ignored));
	}
	reader->lost = !cursor_end(&in);
	return next;
}
