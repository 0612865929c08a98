/*
 * PCRE2's match limit counts neither the start positions tried nor the bytes
 * that one repeat runs over, so it bounds the time only on a short subject. A
 * long line, or a short one that needs more than a little backtracking, goes to
 * a second copy of the pattern, which calls out at each step to watch the
 * clock.
 */

#include "jbx-sandbox/reader/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "jbx-sandbox/reader/lines.h"
#include "jbx-sandbox/reader/literals.h"

#define QUICK_BYTES 512
#define QUICK_STEPS 2000
#define QUICK_RUNS_PER_TICK 16
#define WATCHED_STEPS 10000000
#define WATCHED_MS 2000 /* for one line */
#define WATCHED_MEMORY MIB(8)
#define CALLOUTS_PER_TICK 64

struct regex {
	pcre2_code *quick;
	pcre2_code *watched;
	struct literals literals;
	bool by_block; /* several lines may be tried at once */
};

struct finder {
	const struct regex *regex;
	struct job *job;
	pcre2_match_data *data;
	pcre2_match_context *quick;
	pcre2_match_context *watched;
	pcre2_jit_stack *stack;
	unsigned int steps;
	uint64_t give_up; /* on the line, in now_ms() */
	bool stopped;

	struct span text;
	size_t at;                  /* the start of the next line */
	size_t found[LITERALS_MAX]; /* each needle's next place */
};

static pcre2_code *
compile(const char *source, uint32_t options, struct error *error)
{
	pcre2_compile_context *context =
	    xcheck(pcre2_compile_context_create(NULL));
	PCRE2_UCHAR message[256];
	PCRE2_SIZE offset;
	pcre2_code *code;
	int cause;

	pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF);
	code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
	    options | PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE |
		PCRE2_NEVER_BACKSLASH_C,
	    &cause, &offset, context);
	pcre2_compile_context_free(context);
	if (code == NULL) {
		pcre2_get_error_message(cause, message, sizeof(message));
		fail(error, "%s at offset %zu", (const char *)message, offset);
		return NULL;
	}
	/* Where this fails, pcre2_match() interprets the pattern. */
	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
	return code;
}

struct regex *
regex_compile(const char *text, uint32_t flags, struct error *error)
{
	const bool any_case = flags & CALL_IGNORE_CASE;
	const uint32_t options = any_case ? PCRE2_CASELESS : 0;
	autobuf struct buf buffer = { 0 };
	struct regex *regex;
	const char *source;

	if (text[0] == '\0' || strchr(text, '\n') != NULL) {
		fail(error, "it must be one line, and not an empty one");
		return NULL;
	}
	for (; *text != '\0'; text++) {
		if ((flags & CALL_LITERAL) &&
		    strchr("\\^$.[]|()?*+{}", *text) != NULL)
			buf_add_str(&buffer, "\\");
		buf_add(&buffer, text, 1);
	}
	source = buf_cstr(&buffer);
	regex = xcalloc(1, sizeof(*regex));
	if ((regex->quick = compile(source, options, error)) == NULL ||
	    (regex->watched = compile(
		 source, options | PCRE2_AUTO_CALLOUT, error)) == NULL) {
		regex_free(regex);
		return NULL;
	}
	regex->by_block = literals_extract(&regex->literals, source, any_case);
	return regex;
}

void
regex_free(struct regex *regex)
{
	pcre2_code_free(regex->quick);
	pcre2_code_free(regex->watched);
	free(regex);
}

bool
regex_may_match(const struct regex *regex, struct span bytes)
{
	const struct literals *literals = &regex->literals;

	for (size_t i = 0; i < literals->count; i++)
		if (needle_find(&literals->needles[i], bytes, 0) < bytes.len)
			return true;
	return literals->count == 0;
}

static int
watch(maybe_unused pcre2_callout_block *block, void *arg)
{
	struct finder *finder = arg;

	if (++finder->steps % CALLOUTS_PER_TICK != 0)
		return 0;
	finder->stopped = !job_tick(finder->job, 0, 0);
	if (finder->stopped || now_ms() > finder->give_up)
		return PCRE2_ERROR_CALLOUT;
	return 0;
}

struct finder *
finder_new(const struct regex *regex, struct job *job)
{
	struct finder *finder = xcalloc(1, sizeof(*finder));

	finder->regex = regex;
	finder->job = job;
	finder->data = xcheck(pcre2_match_data_create(1, NULL));
	finder->quick = xcheck(pcre2_match_context_create(NULL));
	pcre2_set_match_limit(finder->quick, QUICK_STEPS);
	finder->watched = xcheck(pcre2_match_context_create(NULL));
	pcre2_set_match_limit(finder->watched, WATCHED_STEPS);
	pcre2_set_heap_limit(finder->watched, WATCHED_MEMORY / KIB(1));
	pcre2_set_callout(finder->watched, watch, finder);
	/* NULL, with no JIT, asks for the default. */
	finder->stack = pcre2_jit_stack_create(KIB(32), WATCHED_MEMORY, NULL);
	pcre2_jit_stack_assign(finder->watched, NULL, finder->stack);
	return finder;
}

void
finder_free(struct finder *finder)
{
	pcre2_match_data_free(finder->data);
	pcre2_match_context_free(finder->quick);
	pcre2_match_context_free(finder->watched);
	pcre2_jit_stack_free(finder->stack);
	free(finder);
}

void
finder_start(struct finder *finder, struct span text)
{
	const struct literals *literals = &finder->regex->literals;

	finder->text = text;
	finder->at = 0;
	for (size_t i = 0; i < literals->count; i++)
		finder->found[i] = needle_find(&literals->needles[i], text, 0);
}

static int
run_quick(struct finder *finder, struct span subject)
{
	if (++finder->steps % QUICK_RUNS_PER_TICK == 0)
		finder->stopped = !job_tick(finder->job, 0, 0);
	return pcre2_match(finder->regex->quick, subject.data, subject.len, 0,
	    PCRE2_NO_UTF_CHECK, finder->data, finder->quick);
}

static enum match_result
try_line(struct finder *finder, struct found_line *match)
{
	const struct span line = match->line;
	int result = PCRE2_ERROR_MATCHLIMIT;

	if (line.len <= QUICK_BYTES)
		result = run_quick(finder, line);
	if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
		finder->give_up = now_ms() + WATCHED_MS;
		result =
		    pcre2_match(finder->regex->watched, line.data, line.len, 0,
			PCRE2_NO_UTF_CHECK, finder->data, finder->watched);
	}
	if (result == PCRE2_ERROR_NOMATCH)
		return MATCH_NONE;
	if (result < 0)
		return finder->stopped ? MATCH_STOPPED : MATCH_COSTLY;
	match->start = pcre2_get_startchar(finder->data);
	return MATCH_FOUND;
}

/* The nearest place of a needle, from the next line on. */
static size_t
next_needle(struct finder *finder)
{
	const struct literals *literals = &finder->regex->literals;
	size_t nearest = finder->text.len;

	for (size_t i = 0; i < literals->count; i++) {
		if (finder->found[i] < finder->at)
			finder->found[i] = needle_find(
			    &literals->needles[i], finder->text, finder->at);
		if (finder->found[i] < nearest)
			nearest = finder->found[i];
	}
	return nearest;
}

/* Try blocks of lines until one may match, and return a place in it. */
static size_t
next_block(struct finder *finder)
{
	const struct span text = finder->text;
	size_t at = finder->at;

	while (at < text.len && !finder->stopped) {
		struct span block = SPAN(text.data + at, text.len - at);
		int result;

		if (block.len > QUICK_BYTES)
			block.len = lines_whole(
			    SPAN(block.data, QUICK_BYTES), ENC_UTF8);
		if (block.len == 0)
			break;
		if ((result = run_quick(finder, block)) >= 0)
			return at + pcre2_get_startchar(finder->data);
		if (result != PCRE2_ERROR_NOMATCH)
			break;
		at += block.len;
	}
	return at;
}

/* Move past the line that holds `place`, and return it. */
static struct span
take_line(struct finder *finder, size_t place)
{
	const struct span text = finder->text;
	const size_t start = finder->at +
	    lines_whole(
		SPAN(text.data + finder->at, place - finder->at), ENC_UTF8);
	const uint8_t *newline =
	    memchr(text.data + place, '\n', text.len - place);
	size_t end = newline != NULL ? (size_t)(newline - text.data) : text.len;

	finder->at = newline != NULL ? end + 1 : end;
	if (newline != NULL && end > start && text.data[end - 1] == '\r')
		end--;
	return SPAN(text.data + start, end - start);
}

enum match_result
finder_next(struct finder *finder, struct found_line *match)
{
	const struct regex *regex = finder->regex;
	const struct span text = finder->text;
	enum match_result result = MATCH_NONE;

	while (result == MATCH_NONE && finder->at < text.len) {
		size_t place = finder->at;

		if (regex->literals.count > 0)
			place = next_needle(finder);
		else if (regex->by_block)
			place = next_block(finder);
		if (finder->stopped)
			return MATCH_STOPPED;
		/* An empty match may stand at the end of an unfinished line. */
		if (place == text.len &&
		    (regex->literals.count > 0 || text.data[place - 1] == '\n'))
			break;
		match->line = take_line(finder, place);
		result = try_line(finder, match);
	}
	return result;
}
