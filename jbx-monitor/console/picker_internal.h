/* What the files of the review screen share. */
#ifndef JBX_MONITOR_CONSOLE_PICKER_INTERNAL_H
#define JBX_MONITOR_CONSOLE_PICKER_INTERNAL_H

#include "jbx-monitor/console/internal.h"
#include "jbx-monitor/console/picker.h"

struct picker {
	struct console *console;
	struct picks *picks;
	struct picker_client client;
	size_t asked; /* how many items have no obstacle; they come first */
	size_t at;    /* the one that is shown, or `asked` at the end */
	size_t last;  /* the one that was shown before the end */

	/* Of that item. */
	struct comparisons *comparisons; /* NULL if `failure` says why */
	struct error failure;
	size_t hunk_count;
	size_t hunk;    /* the one that is shown, from 1; or 0 for all */
	bool *chosen;   /* the hunks that are taken so far */
	bool finishing; /* the end comes after its answer */
	bool bytes;     /* show even what is nothing like text */
};

/* picks.c. The parts of an overview: */
enum part {
	PART_IGNORED,
	PART_OBSTRUCTED,
	PART_OTHER,
	PART_TAKEN,
	PART_COUNT
};

extern const char *const part_titles[PART_COUNT];
enum part part_of(const struct pick *pick);

/* Print nothing if the part is empty. `title` may be NULL. */
void print_part(struct console *console, const struct picks *picks,
    enum part part, const char *title, bool in_full);

/* Paint "3 changes (1 new, 2 deleted)", and return the 3. */
size_t paint_totals(struct buf *out, const struct picks *picks, enum part part);
void paint_pick_name(struct buf *out, const struct pick *pick);
void pager_open_picks(struct console *console, const struct picks *picks);
size_t pick_hunks_taken(const struct pick *pick);

/* The item as a write to warn about: whole, or just its taken hunks. */
struct review pick_review(const struct pick *pick, bool of_hunks);

/* picker_page.c */
void picker_open_page(struct picker *picker);
size_t picker_paint_prompt(const void *picker, struct buf *out, size_t width);
void picker_print_help(const struct picker *picker);
void picker_print_rule(const struct picker *picker, const char *title);

/* picker.c */
void picker_open(
    struct console *console, struct picks *picks, struct picker_client client);

/* The length of the item's directory, its slash included. */
size_t picker_directory(const struct picker *picker);

/* Would an answer about the rest of that much of its path cover `other`? */
bool picker_covers(
    const struct picker *picker, size_t prefix, const struct pick *other);

#endif
