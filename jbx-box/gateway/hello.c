#include "jbx-box/gateway/hello.h"

#define RECORD_MAX KIB(16)
#define MESSAGE_HEADER_SIZE 4
#define VERSION_SIZE 2
#define RANDOM_SIZE 32
#define EXTENSION_SERVER_NAME 0
#define NAME_TYPE_HOST 0

/* A field with a 16-bit length before it. */
static struct span
get_vector(struct cursor *in)
{
	return cursor_raw(in, cursor_u16(in));
}

/* Servers disagree on which of two names counts, so there must be just one. */
static bool
get_server_name(struct span extension, struct span *name)
{
	struct cursor in = cursor_over(extension);
	struct cursor list = cursor_over(get_vector(&in));

	if (name->len > 0 || cursor_u8(&list) != NAME_TYPE_HOST)
		return false;
	*name = get_vector(&list);
	return name->len > 0 && cursor_end(&list) && cursor_end(&in);
}

static bool
get_hello(struct cursor *in, struct span *name)
{
	struct cursor extensions;

	cursor_raw(in, VERSION_SIZE + RANDOM_SIZE);
	cursor_raw(in, cursor_u8(in)); /* session */
	get_vector(in);                /* cipher suites */
	cursor_raw(in, cursor_u8(in)); /* compression methods */
	if (!cursor_more(in))
		return cursor_end(in);
	extensions = cursor_over(get_vector(in));
	while (cursor_more(&extensions)) {
		const uint16_t type = cursor_u16(&extensions);
		const struct span data = get_vector(&extensions);

		if (type == EXTENSION_SERVER_NAME &&
		    !get_server_name(data, name))
			return false;
	}
	return cursor_end(&extensions) && cursor_end(in);
}

/* `message` is what the records so far hold. Nothing may follow the hello. */
static enum hello_progress
parse_message(struct span message, struct buf *name)
{
	struct cursor in = cursor_over(message);
	const uint32_t header = cursor_u32(&in);
	const size_t len = header & 0xffffff;
	struct span found = span_of("");

	if (message.len < MESSAGE_HEADER_SIZE)
		return HELLO_INCOMPLETE;
	if (header >> 24 != TLS_CLIENT_HELLO || len > HELLO_MAX)
		return HELLO_MALFORMED;
	if (in.rest.len < len)
		return HELLO_INCOMPLETE;
	if (in.rest.len > len || !get_hello(&in, &found))
		return HELLO_MALFORMED;
	buf_add_span(name, found);
	return HELLO_COMPLETE;
}

enum hello_progress
hello_parse(struct span input, size_t *size, struct buf *name)
{
	struct cursor in = cursor_over(input);
	autobuf struct buf message = { 0 };
	enum hello_progress progress = HELLO_INCOMPLETE;

	*size = 0;
	while (progress == HELLO_INCOMPLETE && in.rest.len >= TLS_HEADER_SIZE) {
		const uint8_t type = cursor_u8(&in);
		size_t len;

		cursor_raw(&in, VERSION_SIZE);
		len = cursor_u16(&in);
		*size += TLS_HEADER_SIZE + len;
		if (type != TLS_HANDSHAKE || len == 0 || len > RECORD_MAX ||
		    *size > HELLO_MAX)
			return HELLO_MALFORMED;
		if (in.rest.len < len)
			break;
		buf_add_span(&message, cursor_raw(&in, len));
		progress = parse_message(buf_span(&message), name);
	}
	return progress;
}
