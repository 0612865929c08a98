#include "common/base/print.h"

#include <stdio.h>
#include <unistd.h>

#include "common/base/escape.h"

void
print_line(const char *fmt, ...)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf line = { 0 };
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	escape_line(&line, buf_span(&text));
	puts(buf_cstr(&line));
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
