/*
 * The review screen: the user takes or leaves each of a list of items, whole or
 * by hunk. It only gathers answers; whoever asked applies them afterwards.
 */
#ifndef JBX_MONITOR_CONSOLE_PICKER_H
#define JBX_MONITOR_CONSOLE_PICKER_H

#include "jbx-monitor/console/console.h"

enum pick_kind {
	PICK_NEW,
	PICK_CHANGE,
	PICK_RENAME,
	PICK_REPLACE, /* by something of another type */
	PICK_DELETE,
	PICK_IGNORED, /* a whole directory, which has an obstacle */
	PICK_KIND_COUNT
};

enum pick_answer {
	ANSWER_NONE,
	ANSWER_LEAVE,
	ANSWER_TAKE,
	ANSWER_SOME_HUNKS
};

/* What the guard made of some content. */
struct guard_score {
	uint8_t score;
	const char *flags; /* what is behind it, or NULL */
};

/* One item. Its strings are borrowed and untrusted; all but `path` may be NULL.
 */
struct pick {
	size_t id; /* the caller's own */
	enum pick_kind kind;
	const char *path;
	const char *from; /* of a rename */
	bool directory;
	enum hazard hazard;
	struct guard_score guard;
	const char *danger; /* another reason for an answer of its own */
	const char *note;   /* anything else to call out */
	const char
	    *obstacle; /* why it cannot be taken, and so is not asked about */

	enum pick_answer answer;
	const struct pick
	    *answered_with; /* as the rest of that item's directory */
	bool *hunks;        /* which are taken, once it was split */
	size_t hunk_count;
	struct buf content; /* for ANSWER_SOME_HUNKS */
	struct guard_score content_guard;
};

/* All zeros is empty. */
struct picks {
	struct pick *items;
	size_t count;
	size_t capacity;
};

void picks_add(struct picks *picks, const struct pick *pick);

/* Put the gravest first, and those with an obstacle last. */
void picks_sort(struct picks *picks);
void picks_free(struct picks *picks);

/* Paint "3 changes (1 new, 2 deleted)", of those that could be taken. */
void picks_paint_totals(struct buf *out, const struct picks *picks);

/* Is it something that no answer about "the rest" takes? */
bool pick_needs_own_answer(const struct pick *pick);
bool pick_is_taken(const struct pick *pick);

struct picker_client {
	void *arg;
	const struct strlist
	    *extras; /* lines on what else applying does, or NULL */

	/* Called when an item is shown. The screen frees the result. */
	struct comparisons *(*compare)(
	    void *arg, const struct pick *pick, struct error *error);

	/* Score pick->content into pick->content_guard. */
	bool (*score)(void *arg, struct pick *pick, struct error *error);

	/*
	 * The screen has closed. Without `confirmed`, apply nothing. At the end
	 * of input the console's handler is called instead.
	 */
	void (*done)(void *arg, bool confirmed);

	/*
	 * The one item is a session's write, which starts out split. The
	 * session keeps its comparison, and scores the hunks afterwards.
	 */
	bool one_write;
};

/* Open the screen on sorted `picks`. */
void console_pick(
    struct console *console, struct picks *picks, struct picker_client client);

/*
 * Sum up sorted `picks` in about a screen. Deletions and what needs an answer
 * of its own are shown however many there are.
 */
void console_overview(struct console *console, const struct picks *picks);

#endif
