/* Bytes on their way to standard output or error. The caller bounds them. */
#ifndef JBX_MONITOR_CONSOLE_OUTPUT_H
#define JBX_MONITOR_CONSOLE_OUTPUT_H

#include <event2/event.h>

#include "common/base/buf.h"
#include "jbx-monitor/console/stream.h"

struct output {
	struct stream stream;
	struct event *writable;
	struct buf queue; /* append to it, then flush */
	uint64_t written;
	bool terminal;
	bool colour;
	bool broken; /* nobody reads it any more, so the queue is discarded */
};

/* `resume` is called when a flush that left something could go on. */
void output_open(struct output *output, struct event_base *base, int fd,
    event_callback_fn resume, void *arg);

/* Write what can be written without waiting. */
void output_flush(struct output *output);

/* Write the rest, waiting until now_ms() is `deadline` at the latest. */
void output_drain(struct output *output, uint64_t deadline);
void output_close(struct output *output);

#endif
