/*
 * Reading a file through the secret scanner. A file within LIMIT_FILE comes as
 * one piece; a larger one as pieces of whole lines, or of whole characters
 * where a line is longer than that. Nothing from any piece may leave the reader
 * unless the last has been read and the status is still ST_OK.
 */
#ifndef JBX_SANDBOX_READER_SOURCE_H
#define JBX_SANDBOX_READER_SOURCE_H

#include <sys/stat.h>

#include "jbx-sandbox/reader/job.h"

struct source {
	struct job *job;
	const char *path; /* real; borrowed */
	int fd;
	struct stat st;
	enum status status; /* ST_EXCLUDED once a secret is found */

	/* Set to defer the scan of a one-piece file until source_scan(). */
	bool scan_deferred;

	/* Set by the pre-scan, which looks for hard links once, at its end. */
	bool links_deferred;

	struct span piece; /* valid until the next */
	bool first;
	bool last;

	struct buf *buffer; /* borrowed, so that it can be reused */
	uint64_t offset;    /* of the buffer in the file */
	uint64_t newlines;  /* before the buffer */
	enum encoding layout;
	bool settled;
	bool exempt;
};

/* Open a regular file, without blocking. Call source_close() in any case. */
must_check enum status source_open(struct source *source, struct job *job,
    int dir, const char *name, const char *path, struct buf *buffer);

#define autosource __attribute__((cleanup(source_close)))
void source_close(struct source *source);

/* Read and scan a piece, perhaps empty. False after the last, or on failure. */
bool source_next(struct source *source);
void source_scan(struct source *source);

/* Read bytes unscanned, without disturbing source_next(). */
struct span source_peek(struct source *source, uint64_t offset, size_t len);

/* Is it plain from these first bytes that the file is not text? */
bool head_is_binary(struct span head);

/* Read a whole file into `out` and scan it, or give ST_TOO_LARGE. */
must_check enum status source_load(struct job *job, int dir, const char *name,
    const char *path, struct buf *out, struct stat *st);

/* Append the UTF-8 text of an ignore file to `out`. It is not scanned. */
must_check enum status source_load_rules(
    struct job *job, int dir, const char *name, struct buf *out);

#endif
