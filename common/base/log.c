#include "common/base/log.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/escape.h"

static const char *context;

void
log_set_context(const char *text)
{
	context = text;
}

static printf_like(1, 0) void report(const char *fmt, va_list ap)
{
	autobuf struct buf message = { 0 };
	autobuf struct buf line = { 0 };

	buf_printf(&message, "%s: ", program_invocation_short_name);
	if (context != NULL)
		buf_printf(&message, "%s: ", context);
	buf_vprintf(&message, fmt, ap);
	escape_line(&line, buf_span(&message));
	buf_add_str(&line, "\n");
	fwrite(line.data, 1, line.len, stderr);
}

void
log_warn(const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	report(fmt, ap);
	va_end(ap);
}

void
fatal(const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	report(fmt, ap);
	va_end(ap);
	exit(EXIT_FAILURE);
}

void
fatal_usage(const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	report(fmt, ap);
	va_end(ap);
	exit(EXIT_USAGE);
}
