#include "jbx-sandbox/reader/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "jbx-sandbox/guard/secrets.h"
#include "jbx-sandbox/reader/lines.h"

#define HEAD_SIZE KIB(8)

enum status
source_open(struct source *source, struct job *job, int dir, const char *name,
    const char *path, struct buf *buffer)
{
	/* The name may have become a FIFO or a link since it was looked at. */
	const int flags =
	    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

	*source = (struct source){ .job = job, .path = path, .buffer = buffer };
	if ((source->fd = openat(dir, name, flags)) == -1 ||
	    fstat(source->fd, &source->st) == -1)
		source->status =
		    errno == ELOOP ? ST_CONFLICT : status_from_errno(errno);
	else if (S_ISDIR(source->st.st_mode))
		source->status = ST_NOT_FILE;
	else if (!S_ISREG(source->st.st_mode))
		source->status = ST_SPECIAL;
	else if ((uint64_t)source->st.st_size > JOB_SMALL)
		job_is_long(job);
	source->settled = scan_cache_settled(&source->st);
	return source->status;
}

void
source_close(struct source *source)
{
	if (source->job != NULL)
		cleanup_close(&source->fd);
}

/*
 * Fill the buffer, which starts at `offset`, to `max` bytes. Returns true if
 * the file ended first. Asking for a byte more than should be there finds the
 * end without a second call.
 */
static bool
fill(struct source *source, uint64_t offset, size_t max)
{
	const uint64_t size = (uint64_t)source->st.st_size;
	struct buf *buffer = source->buffer;

	while (buffer->len < max) {
		const uint64_t at = offset + buffer->len;
		const uint64_t expected = at <= size ? size - at + 1 : KIB(64);
		const size_t room = max - buffer->len;
		const size_t want = expected < room ? (size_t)expected : room;
		const ssize_t n = pread(
		    source->fd, buf_reserve(buffer, want), want, (off_t)at);

		if (n == -1 && errno == EINTR)
			continue;
		if (n == -1) {
			source->status = status_from_errno(errno);
			return true;
		}
		buffer->len += (size_t)n;
		if (n == 0 || ((size_t)n < want && at + (size_t)n == size))
			return true;
	}
	return false;
}

struct span
source_peek(struct source *source, uint64_t offset, size_t len)
{
	source->buffer->len = 0;
	fill(source, offset, len);
	return buf_span(source->buffer);
}

/* Is the file a hard link to a hidden one? If so, it is now hidden too. */
static bool
has_hidden_name(struct source *source)
{
	if (source->st.st_nlink < 2 || source->links_deferred || !source->first)
		return false;
	source->status = hard_links_hide(source->job, &source->st) ?
	    view_may_read(source->job->view, source->path, false) :
	    ST_CANCELLED;
	return source->status != ST_OK;
}

void
source_scan(struct source *source)
{
	const struct span window = buf_span(source->buffer);
	struct view *view = source->job->view;
	struct secret secret;

	source->scan_deferred = false;
	if (source->exempt || has_hidden_name(source))
		return;
	if (!secrets_find(source->path, window, source->offset == 0,
		source->last, &secret)) {
		if (source->last && source->settled)
			scan_cache_add(&view->cache, source->path, &source->st);
		return;
	}
	source->exempt = view_allows(view, source->path) ||
	    (source->first && source->last && view_trusts(view, window));
	if (source->exempt)
		return;
	view_hide_secret(view, source->path, secret.rule,
	    source->newlines + 1 +
		lines_count(SPAN(window.data, secret.offset), source->layout));
	source->status = ST_EXCLUDED;
}

/* Drop what has been handed out, but for the overlap that the scan needs. */
static size_t
slide(struct source *source)
{
	struct buf *buffer = source->buffer;
	const size_t used =
	    (size_t)(source->piece.data - buffer->data) + source->piece.len;
	const size_t drop = used > SECRET_OVERLAP ? used - SECRET_OVERLAP : 0;

	source->newlines +=
	    lines_count(SPAN(buffer->data, drop), source->layout);
	source->offset += drop;
	buf_consume(buffer, drop);
	return used - drop;
}

/* How much of `rest`, which has over LIMIT_FILE bytes, makes a piece. */
static size_t
piece_length(struct span rest, enum encoding layout)
{
	const size_t whole = lines_whole(rest, layout);

	return whole > 0 ? whole : lines_cut(rest, LIMIT_FILE, layout);
}

bool
source_next(struct source *source)
{
	struct buf *buffer = source->buffer;
	size_t start = 0;

	if (source->last || source->status != ST_OK)
		return false;
	source->first = source->piece.data == NULL;
	if (source->first) {
		buffer->len = 0;
	} else if (job_tick(source->job, 0, 0)) {
		start = slide(source);
	} else {
		source->status = ST_CANCELLED;
		return false;
	}
	source->last = fill(source, source->offset, start + LIMIT_FILE + 1);
	if (source->status != ST_OK)
		return false;
	source->piece = SPAN(buffer->data + start, buffer->len - start);
	if (source->first)
		source->layout = lines_layout(source->piece);
	if (!source->last)
		source->piece.len = piece_length(source->piece, source->layout);
	if (!source->scan_deferred || !source->last)
		source_scan(source);
	return source->status == ST_OK;
}

bool
head_is_binary(struct span head)
{
	const size_t len = head.len < HEAD_SIZE ? head.len : HEAD_SIZE;

	return lines_layout(head) == ENC_UTF8 &&
	    memchr(head.data, '\0', len) != NULL;
}

enum status
source_load(struct job *job, int dir, const char *name, const char *path,
    struct buf *out, struct stat *st)
{
	autosource struct source source = { 0 };

	if (source_open(&source, job, dir, name, path, out) != ST_OK)
		return source.status;
	*st = source.st;
	if ((uint64_t)st->st_size > LIMIT_FILE ||
	    (source_next(&source) && !source.last))
		return ST_TOO_LARGE;
	return source.status;
}

enum status
source_load_rules(struct job *job, int dir, const char *name, struct buf *out)
{
	autosource struct source source = { 0 };
	autobuf struct buf buffer = { 0 };
	autobuf struct buf scratch = { 0 };
	enum encoding encoding;
	struct span text;

	if (source_open(&source, job, dir, name, name, &buffer) != ST_OK)
		return source.status == ST_CONFLICT ? ST_LINK : source.status;
	text = source_peek(&source, 0, LIMIT_IGNORE_FILE + 1);
	if (source.status != ST_OK)
		return source.status;
	if (text.len > LIMIT_IGNORE_FILE)
		return ST_TOO_LARGE;
	if ((encoding = encoding_detect(text)) == ENC_BINARY)
		return ST_BINARY;
	text = without_bom(text_decode(&scratch, text, encoding));
	if (text.len > LIMIT_IGNORE_FILE)
		return ST_TOO_LARGE;
	if (memchr(text.data, '\0', text.len) != NULL)
		return ST_BINARY;
	buf_add_span(out, text);
	return ST_OK;
}
