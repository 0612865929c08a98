/*
 * The differ's account of a change, checked against the monitor's own bytes.
 * Pure.
 *
 * What passes leaves out no line that changed and shows none that is not there.
 * Only in a file that is not UTF-8, and only for the characters beyond ASCII,
 * is the differ taken at its word.
 */
#ifndef JBX_MONITOR_JUDGE_COMPARISON_H
#define JBX_MONITOR_JUDGE_COMPARISON_H

#include "common/protocol/codec.h"
#include "common/protocol/comparison.h"

/* A file before or after the change. */
struct version {
	struct span raw;
	enum encoding encoding;
	enum endings endings;
	struct span text;
	struct span marks; /* a bit for each byte of the text, or fewer */
	size_t lines;
	size_t changed_lines;
	struct span unchecked_raw; /* of a version that had to be decoded */
	struct cursor unchecked_text;
	struct buf loaded; /* holds `raw`, unless that is borrowed */
};

/* All zeros if the change has no content to show. */
struct comparison {
	struct version old;
	struct version new;
	enum remark remark;
	struct span runs;
	struct buf reply; /* holds the differ's part of all that */
};

/* Changes, and a comparison for each of the first `done`. */
struct comparisons {
	struct changes changes;
	struct comparison *items;
	size_t done;
	bool moved_text; /* a moved file's content is to be shown too */
};

/* Copies the changes, but borrows their contents. */
struct comparisons *comparisons_new(
    const struct changes *changes, bool moved_text);
void comparisons_free(struct comparisons *list);

/* Take over a MSG_COMPARED about this change. Returns false if it is untrue. */
must_check bool comparison_take(
    struct comparison *c, const struct change *change, struct buf *reply);

/* A large decoded text is checked in steps. Show nothing before the last. */
bool comparison_is_checked(const struct comparison *c);
must_check bool comparison_check_more(struct comparison *c);

/* Does UTF-8 `text` have just the ASCII characters of `raw`, in order? */
bool decoding_keeps_ascii(
    struct span raw, enum encoding encoding, struct span text);

/* Whole lines of both texts. */
struct run {
	enum run_kind kind;
	struct span old;
	struct span new;
	size_t old_lines;
	size_t new_lines;
};

/* A place among a comparison's runs. A copy can look ahead. */
struct runs {
	struct cursor in;
	struct cursor old;
	struct cursor new;
};

struct runs runs_of(const struct comparison *c);
bool runs_next(struct runs *runs, struct run *run);

#endif
