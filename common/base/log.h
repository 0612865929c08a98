/*
 * Diagnostics: one escaped line on standard error. A child's standard error is
 * a pipe to the monitor, which shows what it reads there.
 */
#ifndef COMMON_BASE_LOG_H
#define COMMON_BASE_LOG_H

#include "common/base/util.h"

/* Begin each message with `text`, which is borrowed, until it is NULL. */
void log_set_context(const char *text);

void log_warn(const char *fmt, ...) printf_like(1, 2);

/* Report and exit with EXIT_FAILURE. */
_Noreturn void fatal(const char *fmt, ...) printf_like(1, 2);

/* Report and exit with EXIT_USAGE. */
_Noreturn void fatal_usage(const char *fmt, ...) printf_like(1, 2);

#endif
