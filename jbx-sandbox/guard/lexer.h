/*
 * Reading literals as most languages write them, and as people paste them:
 * with curly quotes and no-break spaces, or escaped within another string.
 * Each take_ function moves `rest` past what it read.
 */
#ifndef JBX_SANDBOX_GUARD_LEXER_H
#define JBX_SANDBOX_GUARD_LEXER_H

#include "common/base/buf.h"

/* A longer literal is judged by its start. */
#define LITERAL_MAX 256

/* The length of the quotation mark that `text` starts with, or 0. */
size_t quote_length(struct span text);

/* Returns whether there were any. A backslash joins a line to the next. */
bool take_blanks(struct span *rest);

/* The end of a line, or the escape for one. */
bool take_newline(struct span *rest);

/* The longest word of `list`, which has words between spaces. */
bool take_one_of(struct span *rest, const char *list);

/* A quoted string, without its quotes and any blanks just inside them. */
bool take_string(struct span *rest, struct span *value);

/* Whatever comes before the next blank, line end or byte of `stops`. */
struct span take_bare(struct span *rest, const char *stops);

/* The ASCII quotation mark that is open at the end of `line`, or NUL. */
uint8_t open_quote(struct span line);

#endif
