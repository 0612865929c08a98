/*
 * What the files of the console share.
 *
 * Printing only queues. Each entry point, from console.h or the event loop,
 * ends with console_update(), which writes, and adds what was waiting for the
 * queue to empty: a page, a question, or the live line, which is the last row,
 * redrawn in place for a prompt or for progress.
 */
#ifndef JBX_MONITOR_CONSOLE_INTERNAL_H
#define JBX_MONITOR_CONSOLE_INTERNAL_H

#include "jbx-monitor/console/console.h"
#include "jbx-monitor/console/editor.h"
#include "jbx-monitor/console/keys.h"
#include "jbx-monitor/console/output.h"
#include "jbx-monitor/console/paint.h"
#include "jbx-monitor/console/terminal.h"

enum phase {
	PHASE_STARTING, /* nothing is asked, so input is left where it is */
	PHASE_PRESCAN,
	PHASE_SESSION,
	PHASE_ENDED
};

struct screen {
	struct output out;
	struct output err; /* if `separate_errors` */
	bool separate_errors;
	bool capable; /* a terminal that can have a live line */
	struct window window;
	struct buf held;  /* lines that came while the pager had the screen */
	uint64_t dropped; /* lines that there was no room for */
	struct buf live;  /* the last row, as it was written */
	size_t live_width;
};

struct input {
	struct stream stream;
	struct event *readable;
	struct event *later;
	bool terminal;
	bool editable; /* both ends are terminals, so the editor can run */
	bool editing;  /* the editor runs: we are in the foreground */
	bool at_end;   /* nothing more can be read */
	bool ended;    /* the handler has been told of the end */
	uint8_t chunk[4096];
	size_t chunk_at;
	size_t chunk_len;
	struct keys keys;
	struct editor editor;

	/* Offsets in the whole of the input. */
	uint64_t received;
	uint64_t line_start;
	uint64_t answers_from; /* a line begun before this answers nothing */
	bool said_discarded;
};

/* Something too long to print at once. */
struct pages {
	/* Paint the next line, or return false. */
	bool (*next)(void *source, struct buf *out, size_t width);
	void (*release)(void *source);
	void *source;
};

struct pager {
	struct pages pages; /* with no source when the pager is closed */
	struct buf line;    /* the next one, already painted */
	size_t allowance;   /* rows, before it waits for a key */
	bool borrows_review;
};

enum question_state {
	QUESTION_NONE,
	QUESTION_DUE,    /* it waits for its turn on the screen */
	QUESTION_QUEUED, /* its prompt is not all written */
	QUESTION_SHOWN
};

struct question {
	enum question_state state;
	const struct review *review;
	uint64_t prompt_end;    /* as an offset in the output */
	struct strlist waiting; /* a painted line for each write behind it */
	struct event *delay;    /* while it is pending, no question is put */
	bool awaits_outcome;    /* the next write in the feed ends the delay */
};

/* The findings, whose numbers stay the same when some are lifted. */
struct hidden {
	struct hidden_path *paths;
	size_t count;
	size_t capacity;
	struct strmap numbers;
};

struct console {
	enum console_kind kind;
	bool verbose;
	command_handler handler;
	void *arg;
	enum phase phase;
	char *project; /* of a local session, else NULL */
	struct buf progress;
	uint64_t progress_due; /* when a pipe gets its next line of it */
	struct event *next_turn;
	struct event *resized;
	struct event *continued;

	struct screen screen;
	struct input input;
	struct pager pager;
	struct question question;
	struct hidden hidden;
};

/* console.c */
void console_update(struct console *console);

/* screen.c */
enum priority {
	PRIORITY_FEED, /* the first to be dropped when the output stalls */
	PRIORITY_NORMAL,
	PRIORITY_ALWAYS /* never dropped or held: the caller bounds it */
};

/* For an indent: let the terminal wrap, so that the line can be copied. */
#define UNWRAPPED SIZE_MAX

/*
 * Print a painted line, wrapped under `indent` on a terminal, and empty it.
 * Returns the rows that it takes.
 */
size_t screen_print(struct console *console, enum priority priority,
    struct buf *line, size_t indent);
void screen_say(struct console *console, enum style style, const char *fmt, ...)
    printf_like(3, 4);
void screen_gap(struct console *console, enum priority priority);
void screen_error(struct console *console, struct buf *line);

/* Print what was held or say what was dropped, if anything. */
bool screen_catch_up(struct console *console);

/*
 * Make painted `line` the last row, with the cursor after `cursor` bytes of it,
 * until something is printed. Returns false if it already is.
 */
bool screen_live(struct console *console, struct span line, size_t cursor);
void screen_erase_live(struct console *console);

/* input.c */
void input_open(struct console *console, struct event_base *base);
void input_close(struct console *console);

/* Read, from the next turn of the event loop, if the phase allows it. */
void input_wake(struct console *console);

/* Take the terminal for editing if we are in its foreground. */
void input_claim(struct console *console);
void input_release(struct console *console);

/* The offset that the next byte to be typed will have. */
uint64_t input_horizon(const struct console *console);

/* dispatch.c: act on a line, which may be `early` for an answer. */
void dispatch_line(struct console *console, char *line, bool early);

/* pager.c */
void pager_open(struct console *console, struct pages pages);
void pager_close(struct console *console);
bool pager_is_open(const struct console *console);

/* Print the next rows, unless it is closed or waits for a key. */
bool pager_advance(struct console *console);
void pager_press(struct console *console, int32_t key);
void pager_paint_prompt(const struct console *console, struct buf *out);

/* Page through changes, with flags of diffview.h. */
void pager_open_diff(
    struct console *console, struct comparisons *list, unsigned int flags);

/* question.c */
bool question_is_ready(const struct console *console);

/* Is a question on the screen? Then the agent's text is cut to one row. */
bool question_is_open(const struct console *console);
void question_present(struct console *console);
void question_saw_outcome(struct console *console);
void question_paint_prompt(
    const struct console *console, struct buf *out, size_t width);
bool question_is_blocked(const struct console *console);
void question_view(struct console *console);
void question_list(struct console *console);

/* hidden.c */
void hidden_list(struct console *console);

/* The path to lift, or NULL after saying why there is none. */
const char *hidden_by_number(struct console *console, uint64_t number);
void hidden_free(struct hidden *hidden);

/* feed.c */
void paint_score(struct buf *out, enum style style, uint8_t score);
void paint_counts(struct buf *out, const struct counts *counts);
const char *hazard_warning(enum hazard hazard);

/* banner.c: a line of the banner, the status or the summary. */
#define FIELD_COLUMN 15
void field_begin(struct buf *line, const char *label);

#endif
