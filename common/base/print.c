#include "common/base/print.h"

#include <stdio.h>
#include <unistd.h>

#include "common/base/escape.h"

static void printf_like(2, 0)
    print_escaped(FILE *out, const char *fmt, va_list ap)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf line = { 0 };

	buf_vprintf(&text, fmt, ap);
	escape_line(&line, buf_span(&text));
	fprintf(out, "%s\n", buf_cstr(&line));
}

void
print_line(const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	print_escaped(stdout, fmt, ap);
	va_end(ap);
}

void
print_line_to(FILE *out, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	print_escaped(out, fmt, ap);
	va_end(ap);
}

void
print_data(struct span data)
{
	autobuf struct buf escaped = { 0 };

	if (isatty(STDOUT_FILENO)) {
		escape_block(&escaped, data);
		data = buf_span(&escaped);
	}
	fwrite(data.data, 1, data.len, stdout);
}
