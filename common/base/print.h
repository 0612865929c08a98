/* Untrusted text on standard output. The caller checks for write errors. */
#ifndef COMMON_BASE_PRINT_H
#define COMMON_BASE_PRINT_H

#include <stdio.h>

#include "common/base/buf.h"

/* One line, escaped, to which the newline is added. */
void print_line(const char *fmt, ...) printf_like(1, 2);
void print_line_to(FILE *out, const char *fmt, ...) printf_like(2, 3);

/* Exact bytes for a file or a pipe, and escaped for a terminal. */
void print_data(struct span data);

#endif
