#include "jbx-sandbox/differ/compare.h"

#include "common/protocol/comparison.h"
#include "common/text/diff.h"
#include "jbx-sandbox/differ/edit.h"
#include "jbx-sandbox/differ/words.h"

/* So many ASCII pairs in a row are no accident of Chinese or Japanese. */
#define DISGUISE_RUN 12
#define KANA_BLOCK 0x30

/* Changed words are marked in so many pairs of lines, and not in later ones. */
#define MARKED_LINES_MAX 5000

/* A file before or after the change. */
struct version {
	struct span raw;
	enum encoding encoding;
	enum endings endings;
	struct span text; /* that the runs and the marks refer to */
	struct buf decoded;
	struct buf flat; /* with LF for CRLF, if that is what is compared */
	struct buf marks;
};

static enum endings
find_endings(struct span text)
{
	enum endings endings = ENDINGS_NONE;
	const uint8_t *end = text.data + text.len;

	for (const uint8_t *p = text.data;
	     (p = memchr(p, '\n', (size_t)(end - p))) != NULL; p++)
		endings |=
		    p > text.data && p[-1] == '\r' ? ENDINGS_CRLF : ENDINGS_LF;
	return endings;
}

static bool
is_printable(uint8_t byte)
{
	return (byte >= ' ' && byte <= '~') || byte == '\t' || byte == '\n' ||
	    byte == '\r';
}

/* Would a person make sense of its bytes? A shell passes over a stray NUL. */
static bool
is_legible(const struct version *version)
{
	size_t printable = 0;

	if (version->encoding != ENC_BINARY)
		return version->raw.len > 0;
	for (size_t i = 0; i < version->raw.len; i++)
		printable += is_printable(version->raw.data[i]);
	return printable > version->raw.len / 2;
}

/*
 * ASCII behind a UTF-16 byte order mark decodes as CJK characters, while a
 * shell runs its lines. Kana and ruled lines are such pairs by nature, and
 * count neither way.
 */
static bool
is_disguised(const struct version *version)
{
	const bool little = version->encoding == ENC_UTF16LE;
	size_t pairs = 0, others = 0, run = 0;

	if (!little && version->encoding != ENC_UTF16BE)
		return false;
	for (size_t i = 2; i + 2 <= version->raw.len && run < DISGUISE_RUN;
	     i += 2) {
		const uint8_t *unit = version->raw.data + i;

		if (!is_printable(unit[0]) || !is_printable(unit[1])) {
			others++;
			run = 0;
		} else if (unit[little] != KANA_BLOCK &&
		    memcmp(unit, unit - 2, 2) != 0) {
			pairs++;
			run++;
		}
	}
	return pairs > others || run == DISGUISE_RUN;
}

static void
read_version(struct version *version, struct span raw)
{
	*version = (struct version){ raw, encoding_detect(raw) };
	version->text = version->encoding == ENC_UTF8 ?
	    without_bom(raw) :
	    text_decode(&version->decoded, raw, version->encoding);
	version->endings = find_endings(version->text);
}

static size_t
skip_blanks(struct span text, size_t at)
{
	while (at < text.len && (text.data[at] == ' ' || text.data[at] == '\t'))
		at++;
	return at;
}

static bool
equal_but_for_blanks(struct span a, struct span b)
{
	for (size_t i = 0, j = 0;; i++, j++) {
		i = skip_blanks(a, i);
		j = skip_blanks(b, j);
		if (i == a.len || j == b.len)
			return i == a.len && j == b.len;
		if (a.data[i] != b.data[j])
			return false;
	}
}

static enum remark
choose_remark(const struct version *old, const struct version *new)
{
	if (old->encoding == ENC_BINARY || new->encoding == ENC_BINARY)
		return is_legible(old) || is_legible(new) ? REMARK_BINARY :
							    REMARK_ILLEGIBLE;
	if (is_disguised(old) || is_disguised(new))
		return REMARK_DISGUISED;
	if (equal_but_for_endings(old->text, new->text))
		return REMARK_ONLY_ENDINGS;
	return equal_but_for_blanks(old->text, new->text) ? REMARK_ONLY_BLANKS :
							    REMARK_NONE;
}

/* Where a line starts in the version's text, given the side made from it. */
static size_t
offset_of(
    const struct version *version, const struct diff_side *side, size_t line)
{
	if (line == side->lines)
		return version->text.len;
	return side->starts[line] +
	    (side->text.len < version->text.len ? line : 0);
}

struct comparison {
	struct version old;
	struct version new;
	struct diff diff;
	struct buf runs;
	size_t old_line; /* where the runs have got to */
	size_t new_line;
	size_t marked_lines;
};

/* Add a run that ends before these lines, unless it would be empty. */
static void
add_run(
    struct comparison *c, enum run_kind kind, size_t old_end, size_t new_end)
{
	if (old_end == c->old_line && new_end == c->new_line)
		return;
	buf_put_u8(&c->runs, (uint8_t)kind);
	buf_put_length(&c->runs,
	    offset_of(&c->old, &c->diff.old, old_end) -
		offset_of(&c->old, &c->diff.old, c->old_line));
	buf_put_length(&c->runs,
	    offset_of(&c->new, &c->diff.new, new_end) -
		offset_of(&c->new, &c->diff.new, c->new_line));
	c->old_line = old_end;
	c->new_line = new_end;
}

static void
add_edit(struct comparison *c, const struct diff_edit *edit)
{
	const struct diff_side *old = &c->diff.old, *new = &c->diff.new;

	add_run(c, RUN_CONTEXT, edit->old_start, edit->new_start);
	add_run(c, RUN_CHANGED, edit->old_start + edit->old_count,
	    edit->new_start + edit->new_count);
	for (size_t x = edit->old_start, y = edit->new_start; x < c->old_line &&
	     y < c->new_line && c->marked_lines++ < MARKED_LINES_MAX;
	     x++, y++)
		mark_words(&(struct marked_line){ diff_line(old, x),
			       &c->old.marks, offset_of(&c->old, old, x) },
		    &(struct marked_line){ diff_line(new, y), &c->new.marks,
			offset_of(&c->new, new, y) });
}

static void
add_runs(struct comparison *c)
{
	struct diff *diff = &c->diff;

	if (diff->count > LIMIT_DIFFERENCES) {
		struct diff_edit *rest = &diff->edits[LIMIT_DIFFERENCES];

		rest->old_count = diff->old.lines - rest->old_start;
		rest->new_count = diff->new.lines - rest->new_start;
		diff->count = LIMIT_DIFFERENCES + 1;
	}
	for (struct diff_hunk hunk = { 0 }; diff_next_hunk(diff, &hunk);) {
		const struct diff_edit *lines = &hunk.lines;

		add_run(c, RUN_SKIPPED, lines->old_start, lines->new_start);
		for (size_t i = 0; i < hunk.count; i++)
			add_edit(c, &diff->edits[hunk.first + i]);
		add_run(c, RUN_CONTEXT, lines->old_start + lines->old_count,
		    lines->new_start + lines->new_count);
	}
	add_run(c, RUN_SKIPPED, diff->old.lines, diff->new.lines);
}

/* Append the version's fields, and free it. */
static void
put_version(struct buf *out, struct version *version)
{
	buf_put_u8(out, (uint8_t)version->encoding);
	buf_put_u8(out, (uint8_t)version->endings);
	buf_put_bytes(out, buf_span(&version->decoded));
	buf_put_bytes(out, buf_span(&version->marks));
	buf_free(&version->decoded);
	buf_free(&version->flat);
	buf_free(&version->marks);
}

void
compare_files(struct buf *out, struct span old_file, struct span new_file)
{
	struct comparison c = { 0 };
	enum remark remark;

	read_version(&c.old, old_file);
	read_version(&c.new, new_file);
	if ((remark = choose_remark(&c.old, &c.new)) >= REMARK_BINARY) {
		c.old.text = old_file;
		c.new.text = new_file;
	}
	/* Where endings are mixed, each line has to show its own. */
	if (remark >= REMARK_BINARY || c.old.endings == ENDINGS_MIXED ||
	    c.new.endings == ENDINGS_MIXED)
		diff_compute(&c.diff, c.old.text, c.new.text);
	else
		diff_compute(&c.diff, crlf_to_lf(&c.old.flat, c.old.text),
		    crlf_to_lf(&c.new.flat, c.new.text));
	add_runs(&c);

	put_version(out, &c.old);
	put_version(out, &c.new);
	buf_put_u8(out, (uint8_t)remark);
	buf_add_span(out, buf_span(&c.runs));
	buf_free(&c.runs);
	diff_free(&c.diff);
}
