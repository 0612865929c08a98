/*
 * Both versions of the file are searched whole, and a match in the new one
 * counts unless the old one has the same match. Searching only the lines of a
 * diff would miss a command that is put together over several writes.
 */
#include "jbx-sandbox/guard/danger.h"

#include <sys/param.h>

#include <pthread.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/base/strmap.h"
#include "common/text/encoding.h"
#include "jbx-sandbox/guard/ascii.h"
#include "jbx-sandbox/guard/danger_rules.h"
#include "jbx-sandbox/guard/filekind.h"

/* The matcher's budget for one version: a fraction of a second. */
#define STEPS_MAX 30000000

/* How much of the line on each side of a match tells it from another. */
#define CONTEXT 120

/* The rules that a note names. */
#define REASONS_MAX 8

struct reason {
	const char *name;
	uint8_t score;
	size_t offset;
};

struct version {
	struct span text;
	enum file_kind kind;
	bool binary;
};

struct review {
	struct version old;
	struct version new;
	bool old_searched;
	struct strmap known; /* how often the old version has each match */
	struct reason reasons[MATCHER_PATTERNS];
	size_t count;
};

static struct matcher matcher;

static void
build_matcher(void)
{
	for (size_t i = 0; i < danger_rule_count; i++)
		matcher_add(&matcher, &danger_rules[i].pattern, (uint16_t)i);
}

static struct span
as_bytes(maybe_unused struct buf *scratch, struct span file)
{
	return file;
}

/* Shells skip NULs. This also brings out the ASCII in UTF-16 and UTF-32. */
static struct span
without_nuls(struct buf *scratch, struct span file)
{
	uint8_t *out;

	if (file.len == 0 || memchr(file.data, '\0', file.len) == NULL)
		return file;
	out = buf_reserve(scratch, file.len);
	for (size_t i = 0; i < file.len; i++)
		if (file.data[i] != '\0')
			out[scratch->len++] = file.data[i];
	return buf_span(scratch);
}

/* Decode after a BOM even if the rest is malformed, as PowerShell does. */
static struct span
as_utf16(struct buf *scratch, struct span file)
{
	const struct span units = SPAN(file.data, file.len - file.len % 2);

	if (ascii_at(file, 0, span_of("\xff\xfe"), false))
		return text_decode(scratch, units, ENC_UTF16LE);
	if (ascii_at(file, 0, span_of("\xfe\xff"), false))
		return text_decode(scratch, units, ENC_UTF16BE);
	return file;
}

/* Ways to read a file. Each returns `file` itself if it changes nothing. */
typedef struct span reading_fn(struct buf *scratch, struct span file);

/* A few control characters do not make a script a binary file. */
static bool
is_binary(struct span text)
{
	size_t controls = 0;

	if (text.len == 0 || memchr(text.data, '\0', text.len) == NULL ||
	    ascii_at(text, 0, span_of("#!"), false))
		return false;
	for (size_t i = 0; i < text.len; i++)
		controls += text.data[i] < ' ' && !ascii_space(text.data[i]);
	return controls > 8 + text.len / 32;
}

static struct version
version_of(const char *path, struct span file, reading_fn *reading,
    struct buf *scratch)
{
	struct version version = { reading(scratch, file), file_kind(path) };

	if (version.kind == KIND_OTHER)
		version.binary =
		    is_binary(reading == as_utf16 ? version.text : file);
	if ((version.kind == KIND_PROSE || version.kind == KIND_PAGE) &&
	    ascii_at(version.text, 0, span_of("#!"), false))
		version.kind = KIND_SCRIPT;
	return version;
}

/* What precedes the match on its line, as far back as can be seen. */
static struct span
line_before(const struct match *match)
{
	struct span line = match->behind;
	size_t start = line.len;

	while (start > 0 && line.data[start - 1] != '\n' &&
	    line.data[start - 1] != '\r')
		start--;
	return SPAN(line.data + start, line.len - start);
}

static enum setting
setting_of(const struct version *version, const struct match *match)
{
	const struct span line = line_before(match);
	size_t i = 0;

	if (version->kind == KIND_PROSE)
		return IN_PROSE;
	if (version->kind == KIND_PAGE)
		return IN_PAGE;

	/* To a shell, "#" after a lone CR or form feed is no comment. */
	if (line.len == MATCH_BEHIND ||
	    (line.len < match->behind.len && *(line.data - 1) == '\r'))
		return IN_CODE;
	while (i < line.len && (line.data[i] == ' ' || line.data[i] == '\t'))
		i++;
	if (version->kind != KIND_C_LIKE)
		return ascii_at(line, i, span_of("#"), false) &&
			!ascii_at(line, i, span_of("#!"), false) ?
		    IN_COMMENT :
		    IN_CODE;
	if (ascii_at(line, i, span_of("//"), false))
		return IN_COMMENT;
	return (ascii_at(line, i, span_of("* "), false) ||
		   ascii_at(line, i, span_of("/*"), false)) &&
		memmem(line.data, line.len, "*/", 2) == NULL ?
	    IN_COMMENT :
	    IN_CODE;
}

static uint8_t
score_of(const struct version *version, const struct match *match)
{
	/* In a binary file, a few bytes that spell a control mean nothing. */
	if (version->binary && match->text.data[0] >= 0x80)
		return 0;
	return danger_rules[match->id].scores[setting_of(version, match)];
}

/* What makes two matches alike. Indentation and line endings do not count. */
static void
fingerprint(struct buf *out, const struct version *version,
    const struct match *match, uint8_t score)
{
	const uint8_t *text = version->text.data;
	const size_t start =
	    match->offset - MIN(line_before(match).len, CONTEXT);
	size_t end = match->offset + match->text.len;
	const size_t limit = MIN(version->text.len, end + CONTEXT);

	while (end < limit && text[end - 1] != '\n' && text[end - 1] != '\r')
		end++;
	buf_put_u8(out, (uint8_t)match->id);
	buf_put_u8(out, score);
	for (size_t i = start; i < end; i++)
		if (!ascii_space(text[i]))
			buf_put_u8(out, text[i]);
}

static enum search_end
search_version(struct review *review, const struct version *version,
    bool (*found)(void *, const struct match *))
{
	uint64_t steps = STEPS_MAX;

	return matcher_search(&matcher,
	    &(struct search){
		version->text, 0, version->text.len, &steps, found, review });
}

static bool
found_in_old(void *arg, const struct match *match)
{
	struct review *review = arg;
	autobuf struct buf key = { 0 };
	uint64_t count = 0;

	fingerprint(&key, &review->old, match, score_of(&review->old, match));
	strmap_get(&review->known, buf_span(&key), &count);
	strmap_put(&review->known, buf_span(&key), count + 1);
	return false;
}

/* Does the old version have this match? Each old one cancels one new one. */
static bool
was_there(struct review *review, const struct match *match, uint8_t score)
{
	autobuf struct buf key = { 0 };
	uint64_t count = 0;

	if (!review->old_searched)
		search_version(review, &review->old, found_in_old);
	review->old_searched = true;
	fingerprint(&key, &review->new, match, score);
	if (!strmap_get(&review->known, buf_span(&key), &count) || count == 0)
		return false;
	strmap_put(&review->known, buf_span(&key), count - 1);
	return true;
}

/* Keep the worst instance of each rule, and the list in falling order. */
static void
add_reason(struct review *review, struct reason reason)
{
	size_t i = 0;

	while (i < review->count &&
	    strcmp(review->reasons[i].name, reason.name) != 0)
		i++;
	if (i == review->count)
		review->count++;
	else if (review->reasons[i].score >= reason.score)
		return;
	for (; i > 0 && review->reasons[i - 1].score < reason.score; i--)
		review->reasons[i] = review->reasons[i - 1];
	review->reasons[i] = reason;
}

static bool
found_in_new(void *arg, const struct match *match)
{
	struct review *review = arg;
	const uint8_t score = score_of(&review->new, match);

	if (score > 0 && !was_there(review, match, score))
		add_reason(review,
		    (struct reason){
			danger_rules[match->id].name, score, match->offset });
	return false;
}

static size_t
line_number(struct span text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text.data[i] == '\n';
	return line;
}

/* Returns the score, and appends the reasons for it to `why`. */
static uint8_t
compare(struct version old, struct version new, struct buf *why)
{
	struct review review = { old, new };

	if (old.kind == new.kind && span_equal(old.text, new.text))
		return 0;
	if (search_version(&review, &review.new, found_in_new) ==
	    SEARCH_EXHAUSTED)
		add_reason(
		    &review, (struct reason){ "unscannable", SCORE_BLOCK, 0 });
	strmap_free(&review.known);

	for (size_t i = 0; i < MIN(review.count, REASONS_MAX); i++)
		buf_printf(why, "%s%s at line %zu", i > 0 ? ", " : "",
		    review.reasons[i].name,
		    line_number(new.text, review.reasons[i].offset));
	return review.reasons[0].score;
}

uint8_t
danger_score(const char *old_path, struct span old, const char *path,
    struct span new, struct buf *why)
{
	static reading_fn *const readings[] = { as_bytes, as_utf16,
		without_nuls };
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const size_t start = why->len;
	uint8_t worst = 0;

	pthread_once(&once, build_matcher);
	for (size_t i = 0; i < nitems(readings); i++) {
		autobuf struct buf old_text = { 0 };
		autobuf struct buf new_text = { 0 };
		autobuf struct buf reasons = { 0 };
		const struct version version =
		    version_of(path, new, readings[i], &new_text);
		uint8_t score;

		if (i > 0 && version.text.data == new.data)
			continue;
		score =
		    compare(version_of(old_path, old, readings[i], &old_text),
			version, &reasons);
		if (score > worst) {
			worst = score;
			why->len = start;
			buf_add(why, reasons.data, reasons.len);
		}
	}
	return worst;
}
