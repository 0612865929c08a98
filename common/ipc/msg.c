#include "common/ipc/msg.h"

#include <sys/param.h>

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "common/limits.h"

/* Room for the paths, notes and numbers beside a message's large field. */
#define SMALL KIB(32)

#define TYPE(type, max) [type] = { #type, max }
static const struct {
	const char *name;
	size_t max;
} types[MSG_COUNT] = {
	TYPE(MSG_READY, 4),
	TYPE(MSG_INSPECT, SMALL),
	TYPE(MSG_INSPECTED, SMALL),
	TYPE(MSG_RULE, SMALL),
	TYPE(MSG_TRUST, 32),
	TYPE(MSG_PRESCAN, 1),
	TYPE(MSG_REQUEST, SMALL + LIMIT_FILE),
	TYPE(MSG_IGNORE_FILE, SMALL + LIMIT_IGNORE_FILE),
	TYPE(MSG_FINDING, SMALL),
	TYPE(MSG_RUNS, SMALL),
	TYPE(MSG_CONFIG_FILE, SMALL),
	TYPE(MSG_PROGRESS, 16),
	TYPE(MSG_PRESCANNED, SMALL),
	TYPE(MSG_ANSWER, SMALL + LIMIT_MOVE_BYTES),
	TYPE(MSG_APPLY, SMALL + LIMIT_FILE),
	TYPE(MSG_STAGE, SMALL + LIMIT_FILE),
	TYPE(MSG_COMMIT, 0),
	TYPE(MSG_DISCARD, 0),
	TYPE(MSG_SWEEP, SMALL),
	TYPE(MSG_APPLIED, SMALL),
	TYPE(MSG_RESULT, SMALL + LIMIT_RESULT),
	TYPE(MSG_WAITING, 0),
	TYPE(MSG_END, 1),
	TYPE(MSG_CALL, SMALL + LIMIT_FILE),
	TYPE(MSG_BAD_CALL, SMALL),
	TYPE(MSG_CANCEL, 0),
	TYPE(MSG_LINK, SMALL),
	TYPE(MSG_SERVE, SMALL),
	TYPE(MSG_CONNECT, SMALL),
	TYPE(MSG_EXCLUSION, SMALL),
	TYPE(MSG_ACTIVATE, 32),
	TYPE(MSG_PAUSE, 1),
	TYPE(MSG_LOG_LINE, MIB(1)),
	TYPE(MSG_TOKEN, SMALL),
	TYPE(MSG_GUARD_START, SMALL),
	TYPE(MSG_GUARD_SCAN, SMALL + LIMIT_FILE),
	TYPE(MSG_GUARD_REPORT, SMALL),
	TYPE(MSG_GUARD_VERDICT, SMALL),
	TYPE(MSG_BOX_GUARD, SMALL),
	TYPE(MSG_BOX_BUILD, 0),
	TYPE(MSG_BOX_ATTEMPT, SMALL),
	TYPE(MSG_BOX_LOGGED, 0),
	TYPE(MSG_BOX_RUN, MIB(4)),
	TYPE(MSG_BOX_SIGNAL, 1),
	TYPE(MSG_BOX_RESIZE, 8),
	TYPE(MSG_BOX_EXIT, 1),
	TYPE(MSG_BOX_OPEN, 4),
	TYPE(MSG_BOX_DATA, SMALL),
	TYPE(MSG_BOX_CREDIT, 4),
	TYPE(MSG_BOX_END, 0),
	TYPE(MSG_BOX_STOP, 0),
	TYPE(MSG_SHARE, SMALL),
	TYPE(MSG_SHARED, SMALL),
	TYPE(MSG_WITNESS, SMALL),
	TYPE(MSG_FRONT_START, SMALL + MIB(2)),
	TYPE(MSG_FRONT_STOP, 0),
	TYPE(MSG_STATUS, SMALL),
	TYPE(MSG_EXCLUDED, SMALL + MIB(2)),
	TYPE(MSG_UPDATE, SMALL),
	TYPE(MSG_LOGIN, SMALL),
	TYPE(MSG_ADMITTED, SMALL + MIB(2)),
	TYPE(MSG_ROUTE, SMALL),
	TYPE(MSG_ROUTED, SMALL),
	TYPE(MSG_STEP, SMALL + MIB(1)),
	TYPE(MSG_STEPPED, SMALL),
	TYPE(MSG_LEFT, 12),
	TYPE(MSG_OPERATIONS, KIB(64)),
};

const char *
msg_name(enum msg_type type)
{
	return types[type].name;
}

void
msg_put_header(uint8_t header[MSG_HEADER_SIZE], enum msg_type type, uint32_t id,
    size_t len)
{
	const uint32_t words[] = { htonl(type), htonl(id),
		htonl((uint32_t)len) };

	memcpy(header, words, MSG_HEADER_SIZE);
}

bool
msg_get_header(
    const uint8_t header[MSG_HEADER_SIZE], struct msg *msg, size_t *len)
{
	struct cursor in = cursor_over(SPAN(header, MSG_HEADER_SIZE));
	const uint32_t type = cursor_u32(&in);

	msg->id = cursor_u32(&in);
	*len = cursor_u32(&in);
	if (type >= MSG_COUNT || *len > types[type].max)
		return false;
	msg->type = type;
	return true;
}

bool
msg_skip_sent(struct iovec parts[MSG_PARTS], size_t sent)
{
	size_t left = 0;

	for (size_t i = 0; i < MSG_PARTS; i++) {
		const size_t len = MIN(sent, parts[i].iov_len);

		if (len > 0)
			parts[i].iov_base = (uint8_t *)parts[i].iov_base + len;
		parts[i].iov_len -= len;
		left += parts[i].iov_len;
		sent -= len;
	}
	return left > 0;
}

bool
msg_send_with(int fd, enum msg_type type, uint32_t id, const struct buf *body,
    struct span tail)
{
	const struct span head = body != NULL ? buf_span(body) : SPAN("", 0);
	uint8_t header[MSG_HEADER_SIZE];
	struct iovec parts[MSG_PARTS] = { { header, sizeof(header) },
		{ (void *)head.data, head.len },
		{ (void *)tail.data, tail.len } };
	ssize_t n;

	msg_put_header(header, type, id, head.len + tail.len);
	do {
		while ((n = writev(fd, parts, MSG_PARTS)) == -1)
			if (errno != EINTR)
				return false;
	} while (msg_skip_sent(parts, (size_t)n));
	return true;
}

bool
msg_send(int fd, enum msg_type type, uint32_t id, const struct buf *body)
{
	return msg_send_with(fd, type, id, body, SPAN("", 0));
}

bool
msg_receive(int fd, struct msg *msg)
{
	uint8_t header[MSG_HEADER_SIZE];
	size_t len;

	buf_free(&msg->body);

	/*
	 * Asleep in read(), we would also be woken each time that the other end
	 * took what we sent, and that end would pay for the waking.
	 */
	poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	if (read_full(fd, header, sizeof(header)) != sizeof(header) ||
	    !msg_get_header(header, msg, &len) ||
	    read_full(fd, buf_reserve(&msg->body, len), len) != (ssize_t)len)
		return false;
	msg->body.len = len;
	return true;
}
