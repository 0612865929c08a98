/*
 * Matching a table of patterns. One pass of the prefilter finds their literals;
 * a pattern's regular expression runs only there, over a bounded stretch, and
 * is not compiled until it is first needed.
 */
#ifndef JBX_SANDBOX_GUARD_MATCHER_H
#define JBX_SANDBOX_GUARD_MATCHER_H

#include "jbx-sandbox/guard/prefilter.h"

/* How far a pattern can see before and after the start of its literal. */
#define MATCH_BEHIND 256
#define MATCH_AHEAD 3072

#define MATCHER_PATTERNS 128

enum pattern_flag {
	PATTERN_ANY_CASE = 1 << 0,
	PATTERN_MIDWORD = 1 << 1, /* the literal need not start a word */

	/* Each literal gives an empty match. `rest` is only for other tools. */
	PATTERN_LITERAL = 1 << 2
};

/* The expressions keep to the syntax that PCRE2 and ripgrep share. */
struct pattern {
	const char *literals; /* alternatives, between "|" */
	const char *rest;     /* follows the literal; group 1 is the value */
	unsigned int flags;
	const char *before; /* optional, and of fixed length */
};

/* All zeros is empty. Made to last as long as the process. */
struct matcher {
	struct prefilter filter;
	const struct pattern *patterns[MATCHER_PATTERNS];
	void *_Atomic compiled[MATCHER_PATTERNS];
};

/* The spans point into the text being scanned. */
struct match {
	uint16_t id;
	size_t offset;      /* of the literal */
	struct span behind; /* up to the literal */
	struct span text;   /* from the literal to the end of the match */
	struct span value;  /* group 1, or else the text */
	struct span ahead;  /* after the value */
	uint64_t *steps;    /* the search's */
};

struct search {
	struct span text;
	size_t from; /* only literals that start in [from, to) count */
	size_t to;
	uint64_t *steps; /* the work still allowed; each is some nanoseconds */

	/* Returns true to end the search. */
	bool (*found)(void *arg, const struct match *match);
	void *arg;
};

enum search_end {
	SEARCH_FINISHED,
	SEARCH_STOPPED,  /* by the callback */
	SEARCH_EXHAUSTED /* the text is built to make matching slow */
};

/* `pattern` is borrowed, and `id` is below MATCHER_PATTERNS. */
void matcher_add(
    struct matcher *matcher, const struct pattern *pattern, uint16_t id);

/* Report matches by offset. Safe in several threads at once. */
enum search_end matcher_search(
    struct matcher *matcher, const struct search *search);

/* Charge the search for the work that its callback does. */
void match_spend(const struct match *match, uint64_t steps);

/* Append the pattern as one regular expression, for other tools. */
void pattern_format(struct buf *out, const struct pattern *pattern);

#endif
