#include "jbx-monitor/judge/comparison.h"

#include <sys/param.h>

#include <stdlib.h>

/* Of decoded text, so that the console need not wait for all of it. */
#define CHECKED_AT_ONCE MIB(2)

struct comparisons *
comparisons_new(const struct changes *changes, bool moved_text)
{
	struct comparisons *list = xcalloc(1, sizeof(*list));

	for (size_t i = 0; i < changes->count; i++)
		changes_add(&list->changes, &changes->items[i]);
	list->items = xcalloc(changes->count, sizeof(*list->items));
	list->moved_text = moved_text;
	return list;
}

void
comparisons_free(struct comparisons *list)
{
	for (size_t i = 0; i < list->changes.count; i++) {
		buf_free(&list->items[i].old.loaded);
		buf_free(&list->items[i].new.loaded);
		buf_free(&list->items[i].reply);
	}
	changes_free(&list->changes);
	free(list->items);
	free(list);
}

struct runs
runs_of(const struct comparison *c)
{
	return (struct runs){ cursor_over(c->runs), cursor_over(c->old.text),
		cursor_over(c->new.text) };
}

/* Take a run's part of one text, and count its lines. */
static size_t
take_lines(struct cursor *text, size_t len, struct span *lines)
{
	bool unfinished;

	*lines = cursor_raw(text, len);
	unfinished = lines->len > 0 && lines->data[lines->len - 1] != '\n';
	text->bad |= unfinished && cursor_more(text);
	return count_newlines(*lines) + unfinished;
}

bool
runs_next(struct runs *runs, struct run *run)
{
	if (!cursor_more(&runs->in))
		return false;
	run->kind = cursor_enum(&runs->in, RUN_KIND_COUNT);
	run->old_lines =
	    take_lines(&runs->old, cursor_u32(&runs->in), &run->old);
	run->new_lines =
	    take_lines(&runs->new, cursor_u32(&runs->in), &run->new);
	return true;
}

/* Is this code unit, whose low byte is at `low`, an ASCII character? */
static bool
is_ascii(const uint8_t *unit, size_t width, size_t low)
{
	return unit[low] < 0x80 && (width == 1 || unit[!low] == 0);
}

/* Check up to `most` bytes of the text, and take what was checked off both. */
static bool
check_ascii(
    struct span *rest, enum encoding encoding, struct cursor *left, size_t most)
{
	const size_t width = encoding == ENC_WINDOWS_1252 ? 1 : 2;
	const size_t low = encoding == ENC_UTF16BE;
	const struct span raw = *rest;
	const struct span text = cursor_raw(left, MIN(most, left->rest.len));
	size_t at = 0;

	for (size_t i = 0; i < text.len; i++) {
		if (text.data[i] >= 0x80)
			continue;
		while (at + width <= raw.len &&
		    !is_ascii(raw.data + at, width, low))
			at += width;
		if (at + width > raw.len || raw.data[at + low] != text.data[i])
			return false;
		at += width;
	}
	for (; !cursor_more(left) && at + width <= raw.len; at += width)
		if (is_ascii(raw.data + at, width, low))
			return false;
	*rest = SPAN(raw.data + at, raw.len - at);
	return true;
}

bool
decoding_keeps_ascii(struct span raw, enum encoding encoding, struct span text)
{
	return check_ascii(&raw, encoding, &(struct cursor){ text }, text.len);
}

static bool
check_slice(struct version *v)
{
	return check_ascii(&v->unchecked_raw, v->encoding, &v->unchecked_text,
	    CHECKED_AT_ONCE);
}

bool
comparison_is_checked(const struct comparison *c)
{
	return !cursor_more(&c->old.unchecked_text) &&
	    !cursor_more(&c->new.unchecked_text);
}

bool
comparison_check_more(struct comparison *c)
{
	return check_slice(
	    cursor_more(&c->old.unchecked_text) ? &c->old : &c->new);
}

static void
read_version(struct version *v, struct span raw, struct cursor *in)
{
	v->raw = raw.len > 0 ? raw : span_of("");
	v->encoding = cursor_enum(in, ENC_COUNT);
	v->endings = cursor_enum(in, ENDINGS_COUNT);
	v->text = cursor_bytes(in, 3 * raw.len);
	v->marks = cursor_bytes(in, 3 * raw.len / 8 + 1);
}

/* Taken for UTF-16, any other file would seem to have no ASCII in it. */
static bool
may_be_in(struct span raw, enum encoding encoding)
{
	const char *mark = encoding == ENC_UTF16LE ? "\xff\xfe" : "\xfe\xff";

	if (encoding == ENC_WINDOWS_1252)
		return !utf8_valid(raw);
	return raw.len >= 2 && memcmp(raw.data, mark, 2) == 0;
}

/* Choose the version's text. Returns false if the differ's claim is untrue. */
static bool
check_version(struct version *v, enum remark remark)
{
	const bool decoded = v->encoding != ENC_UTF8 && remark < REMARK_BINARY;

	if (!decoded)
		v->text = remark < REMARK_BINARY ? without_bom(v->raw) : v->raw;
	if (v->encoding == ENC_BINARY)
		return !decoded &&
		    (memchr(v->raw.data, '\0', v->raw.len) != NULL ||
			!utf8_valid(v->raw));
	if (remark == REMARK_ILLEGIBLE)
		return v->raw.len == 0;
	if (!decoded)
		return true;
	v->unchecked_raw = v->raw;
	v->unchecked_text = cursor_over(v->text);
	return may_be_in(v->raw, v->encoding) && check_slice(v);
}

static bool
check_runs(struct comparison *c)
{
	/* The console says so when all line endings change. */
	const bool endings_change = c->remark < REMARK_BINARY &&
	    c->old.endings != c->new.endings &&
	    c->old.endings != ENDINGS_NONE && c->new.endings != ENDINGS_NONE;
	struct runs runs = runs_of(c);
	struct run run;

	/* Each difference takes at most four runs. */
	for (size_t count = 0; runs_next(&runs, &run); count++) {
		if (count > 4 * (LIMIT_DIFFERENCES + 1) ||
		    run.old.len + run.new.len == 0)
			return false;
		c->old.lines += run.old_lines;
		c->new.lines += run.new_lines;
		if (run.kind == RUN_CHANGED) {
			c->old.changed_lines += run.old_lines;
			c->new.changed_lines += run.new_lines;
		} else if (!(endings_change ? equal_but_for_endings :
					      span_equal)(run.old, run.new)) {
			return false;
		}
	}
	return cursor_end(&runs.in) && cursor_end(&runs.old) &&
	    cursor_end(&runs.new);
}

bool
comparison_take(
    struct comparison *c, const struct change *change, struct buf *reply)
{
	struct cursor in = cursor_over(buf_span(reply));

	c->reply = buf_move(reply);
	read_version(&c->old, change->before.content, &in);
	read_version(&c->new, change->after.content, &in);
	c->remark = cursor_enum(&in, REMARK_COUNT);
	c->runs = in.rest;
	return !in.bad && check_version(&c->old, c->remark) &&
	    check_version(&c->new, c->remark) && check_runs(c);
}
