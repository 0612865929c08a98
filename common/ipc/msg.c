#include "common/ipc/msg.h"

#include <sys/param.h>

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <string.h>

void
msg_put_header(
    uint8_t header[MSG_HEADER_SIZE], uint32_t type, uint32_t id, size_t len)
{
	const uint32_t words[] = { htonl(type), htonl(id),
		htonl((uint32_t)len) };

	memcpy(header, words, MSG_HEADER_SIZE);
}

bool
msg_get_header(const struct protocol *protocol,
    const uint8_t header[MSG_HEADER_SIZE], struct msg *msg, size_t *len)
{
	static const struct msg_spec ready = { "MSG_READY", sizeof(uint32_t) };
	struct cursor in = cursor_over(SPAN(header, MSG_HEADER_SIZE));
	const uint32_t type = cursor_u32(&in);
	const struct msg_spec *spec;

	msg->id = cursor_u32(&in);
	*len = cursor_u32(&in);
	if (type >= protocol->count)
		return false;
	spec = type == MSG_READY ? &ready : &protocol->specs[type];
	msg->type = type;
	msg->name = spec->name;
	return *len <= spec->max;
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
msg_send_with(int fd, uint32_t type, uint32_t id, const struct buf *body,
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
msg_send(int fd, uint32_t type, uint32_t id, const struct buf *body)
{
	return msg_send_with(fd, type, id, body, SPAN("", 0));
}

bool
msg_receive(int fd, const struct protocol *protocol, struct msg *msg)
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
	    !msg_get_header(protocol, header, msg, &len) ||
	    read_full(fd, buf_reserve(&msg->body, len), len) != (ssize_t)len)
		return false;
	msg->body.len = len;
	return true;
}
