#include "jbx-box/gateway/sniff.h"

#include <ctype.h>

#include "common/wire/http.h"
#include "jbx-box/gateway/hello.h"

/* Some servers ignore the version of the first record, or skip an alert. */
static enum sniffed
sniff_tls(struct span start)
{
	if (start.len > 1 && start.data[1] == TLS_MAJOR)
		return SNIFFED_TLS;
	if (start.len <= TLS_HEADER_SIZE)
		return SNIFFED_TOO_LITTLE;
	return start.data[TLS_HEADER_SIZE] == TLS_CLIENT_HELLO ? SNIFFED_TLS :
								 SNIFFED_OTHER;
}

/* The next word of the line, or nothing at its end. */
static struct span
take_word(struct cursor *in)
{
	size_t len = 0;

	while (in->rest.len > 0 && in->rest.data[0] != '\n' &&
	    isspace(in->rest.data[0]))
		cursor_u8(in);
	while (len < in->rest.len && !isspace(in->rest.data[len]))
		len++;
	return cursor_raw(in, len);
}

static bool
is_http_target(struct span word)
{
	return http_starts_with(word, "/") ||
	    http_starts_with(word, "http://") ||
	    http_starts_with(word, "https://");
}

static enum sniffed
sniff_http(struct span start)
{
	struct cursor in = cursor_over(start);
	struct span method, target, word;
	bool versioned = false;

	while (in.rest.len > 0 && isspace(in.rest.data[0]))
		cursor_u8(&in);
	method = take_word(&in);
	if (method.len > 0 && !http_is_token(method))
		return SNIFFED_OTHER;
	target = take_word(&in);

	/* git:// begins much the same, but with a length in digits. */
	if (is_http_target(target) && !isdigit(method.data[0]))
		return SNIFFED_HTTP;
	if (http_starts_with(target, "HTTP/"))
		return SNIFFED_HTTP;
	for (; (word = take_word(&in)).len > 0; versioned = true)
		if (http_starts_with(word, "HTTP/"))
			return SNIFFED_HTTP;
	if (in.rest.len == 0)
		return SNIFFED_TOO_LITTLE;

	/* HTTP/0.9 has no version, and can still name a host. */
	return !versioned && memmem(target.data, target.len, "://", 3) != NULL ?
	    SNIFFED_HTTP :
	    SNIFFED_OTHER;
}

enum sniffed
sniff_protocol(struct span start)
{
	return start.data[0] >= TLS_CHANGE_CIPHER && start.data[0] <= TLS_DATA ?
	    sniff_tls(start) :
	    sniff_http(start);
}

/*
 * In TLS 1.2 an encrypted handshake record can stand in the same place. It is
 * never short, and one in 2^24 begins as a hello does.
 */
enum sniffed
sniff_second_hello(struct span start)
{
	struct cursor in = cursor_over(start);
	const uint8_t type = cursor_u8(&in);
	uint16_t len;
	uint32_t header;
	uint8_t major;

	cursor_u16(&in);
	len = cursor_u16(&in);
	if (type != TLS_HANDSHAKE)
		return SNIFFED_OTHER;
	if (!in.bad && len <= sizeof(header))
		return SNIFFED_TLS;
	header = cursor_u32(&in);
	major = cursor_u8(&in);
	if (in.bad)
		return SNIFFED_TOO_LITTLE;
	return header >> 16 == TLS_CLIENT_HELLO << 8 && major == TLS_MAJOR ?
	    SNIFFED_TLS :
	    SNIFFED_OTHER;
}
