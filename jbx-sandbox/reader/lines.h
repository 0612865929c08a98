/*
 * Lines and characters in a file's raw bytes. A line ends with LF, which is
 * one code unit of the encoding; `text` starts on a code unit.
 */
#ifndef JBX_SANDBOX_READER_LINES_H
#define JBX_SANDBOX_READER_LINES_H

#include "common/text/encoding.h"

/* UTF-16 if the file starts with its BOM, and otherwise ENC_UTF8. */
enum encoding lines_layout(struct span head);

/* How many lines end in `text`. */
uint64_t lines_count(struct span text, enum encoding encoding);

/* The offset after `*count` lines, or the end. Subtracts the lines passed. */
size_t lines_skip(struct span text, enum encoding encoding, uint64_t *count);

/* The length of the whole lines in `text`. */
size_t lines_whole(struct span text, enum encoding encoding);

/* The last place up to the even `offset` that is between two characters. */
size_t lines_cut(struct span text, size_t offset, enum encoding encoding);

#endif
