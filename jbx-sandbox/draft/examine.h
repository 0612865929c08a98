/* Reading the two sides of one path of a draft, and judging the new one. */
#ifndef JBX_SANDBOX_DRAFT_EXAMINE_H
#define JBX_SANDBOX_DRAFT_EXAMINE_H

#include "jbx-sandbox/draft/layers.h"
#include "jbx-sandbox/reader/job.h"

/* Set the first three members, and leave the rest zero. */
struct examiner {
	struct job *job;
	const struct layers *root;
	bool count_lines;

	uint64_t bytes; /* read so far */
	struct buf old;
	struct buf new;
	struct buf flags;
	char *reaches[REACH_COUNT];
};

void examiner_free(struct examiner *examiner);

/*
 * Complete an entry that is EXAMINED_WHOLLY or EXAMINED_HIDDEN, or give it
 * another verdict. Its strings are valid until the next call.
 */
void examine(struct examiner *examiner, const struct layers *dir,
    const struct node *node, struct draft_entry *entry);

/*
 * Replace `out` with up to `most` bytes from `offset` of a file, or with the
 * target of a link.
 */
must_check enum status content_read(
    int dir, const char *name, uint64_t offset, size_t most, struct buf *out);

/* As git judges it. */
bool content_is_binary(struct span content);

/* Add to the counts of changed lines, unless a side is binary. */
void content_count_lines(
    struct span old, struct span new, uint64_t *added, uint64_t *removed);

#endif
