/*
 * A standard descriptor that never blocks, though its flags are shared with
 * the shell and must stay as they are.
 */
#ifndef JBX_MONITOR_CONSOLE_STREAM_H
#define JBX_MONITOR_CONSOLE_STREAM_H

#include "common/base/util.h"

enum stream_kind {
	STREAM_FILE,     /* never waits */
	STREAM_SOCKET,   /* each call can ask not to wait */
	STREAM_REOPENED, /* a terminal or pipe, with flags of our own */
	STREAM_SHARED    /* one that we may not reopen, as after su(1) */
};

struct stream {
	int fd;
	enum stream_kind kind;
};

/* `access` is O_RDONLY or O_WRONLY. Call this before confinement. */
struct stream stream_open(int fd, int access);
void stream_close(const struct stream *stream);

/* As read(2) and write(2), with EAGAIN in place of a wait. */
ssize_t stream_read(const struct stream *stream, void *data, size_t len);
ssize_t stream_write(const struct stream *stream, const void *data, size_t len);

#endif
