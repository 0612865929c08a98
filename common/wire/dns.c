#include "common/wire/dns.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define LABEL_MAX 63
#define POINTER 0xc0
#define CLASS_IN 1
#define DATAGRAM_MIN 512

enum {
	FLAG_REPLY = 0x8000,
	FLAG_OPCODE = 0x7800,
	FLAG_AUTHORITY = 0x0400,
	FLAG_TRUNCATED = 0x0200,
	FLAG_RECURSE = 0x0100,
	FLAG_RECURSES = 0x0080,
	FLAG_CODE = 0x000f,

	TYPE_OPT = 41,
	TYPE_META_FIRST = 128, /* zone transfers, key exchange and the like */
	TYPE_ANY = 255,
};

struct header {
	uint16_t id;
	uint16_t flags;
	uint16_t questions;
	uint16_t answers;
	uint16_t authorities;
	uint16_t additionals;
};

static void
put_u16(struct buf *out, uint16_t value)
{
	buf_put_u8(out, (uint8_t)(value >> 8));
	buf_put_u8(out, (uint8_t)value);
}

static struct header
get_header(struct cursor *in)
{
	struct header header;

	header.id = cursor_u16(in);
	header.flags = cursor_u16(in);
	header.questions = cursor_u16(in);
	header.answers = cursor_u16(in);
	header.authorities = cursor_u16(in);
	header.additionals = cursor_u16(in);
	return header;
}

static void
put_header(struct buf *out, const struct header *header)
{
	put_u16(out, header->id);
	put_u16(out, header->flags);
	put_u16(out, header->questions);
	put_u16(out, header->answers);
	put_u16(out, header->authorities);
	put_u16(out, header->additionals);
}

static bool
label_valid(struct span label)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyz"
				      "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";

	for (size_t i = 0; i < label.len; i++)
		if (memchr(allowed, label.data[i], sizeof(allowed) - 1) == NULL)
			return false;
	return label.len >= 1 && label.len <= LABEL_MAX;
}

bool
dns_name_valid(const char *name)
{
	if (strlen(name) > DNS_NAME_MAX)
		return false;
	for (;; name++) {
		const size_t len = strcspn(name, ".");

		if (!label_valid(SPAN(name, len)))
			return false;
		if (*(name += len) == '\0')
			return true;
	}
}

bool
dns_name_plain(char name[DNS_NAME_MAX + 1], struct span text)
{
	if (text.len > 0 && text.data[text.len - 1] == '.')
		text.len--;
	if (text.len > DNS_NAME_MAX)
		return false;
	for (size_t i = 0; i < text.len; i++)
		name[i] = (char)tolower(text.data[i]);
	name[text.len] = '\0';
	return strlen(name) == text.len && dns_name_valid(name);
}

bool
dns_name_matches(const char *name, const char *pattern)
{
	const size_t len = strlen(name);

	if (strncmp(pattern, "*.", 2) != 0)
		return strcasecmp(name, pattern) == 0;
	pattern++;
	return len > strlen(pattern) &&
	    strcasecmp(name + len - strlen(pattern), pattern) == 0;
}

/* The first name of a message has nothing before it to point to. */
static bool
get_question(struct cursor *in, struct question *question)
{
	size_t len = 0;

	for (uint8_t size; (size = cursor_u8(in)) != 0;) {
		const struct span label = cursor_raw(in, size);

		if (!label_valid(label) ||
		    len + (len > 0) + size > DNS_NAME_MAX)
			return false;
		if (len > 0)
			question->name[len++] = '.';
		memcpy(question->name + len, label.data, size);
		len += size;
	}
	question->name[len] = '\0';
	question->type = cursor_u16(in);
	return cursor_u16(in) == CLASS_IN;
}

static void
put_question(struct buf *out, const struct question *question)
{
	for (const char *name = question->name; *name != '\0';) {
		const size_t len = strcspn(name, ".");

		buf_put_u8(out, (uint8_t)len);
		buf_add(out, name, len);
		name += len + (name[len] == '.');
	}
	buf_put_u8(out, 0);
	put_u16(out, question->type);
	put_u16(out, CLASS_IN);
}

static uint16_t
get_datagram_max(struct cursor *in)
{
	uint16_t size;

	if (cursor_u8(in) != 0 || cursor_u16(in) != TYPE_OPT)
		return 0;
	size = cursor_u16(in);
	if (size < DATAGRAM_MIN)
		return DATAGRAM_MIN;
	return size < DNS_DATAGRAM_MAX ? size : DNS_DATAGRAM_MAX;
}

static bool
type_is_passed(uint16_t type)
{
	return type != 0 && type != TYPE_OPT &&
	    (type < TYPE_META_FIRST || type >= TYPE_ANY);
}

bool
dns_get_query(struct span packet, struct question *question)
{
	struct cursor in = cursor_over(packet);
	const struct header header = get_header(&in);
	struct question asked = { .id = header.id };

	*question = asked;
	if ((header.flags & (FLAG_REPLY | FLAG_OPCODE)) != 0 ||
	    header.questions != 1 || header.answers != 0 ||
	    header.authorities != 0 || !get_question(&in, &asked) ||
	    !type_is_passed(asked.type))
		return false;
	if (header.additionals > 0)
		asked.datagram_max = get_datagram_max(&in);
	*question = asked;
	return true;
}

void
dns_put_query(struct buf *out, const struct question *question)
{
	const bool extended = question->datagram_max != 0;

	put_header(out,
	    &(struct header){ question->id, FLAG_RECURSE, .questions = 1,
		.additionals = extended });
	put_question(out, question);
	if (extended) {
		buf_put_u8(out, 0);
		put_u16(out, TYPE_OPT);
		put_u16(out, question->datagram_max);
		buf_put_u32(out, 0);
		put_u16(out, 0);
	}
}

void
dns_put_error(
    struct buf *out, const struct question *question, enum dns_code code)
{
	put_header(out,
	    &(struct header){ question->id,
		(uint16_t)(FLAG_REPLY | FLAG_RECURSE | FLAG_RECURSES | code),
		.questions = question->type != 0 });
	if (question->type != 0)
		put_question(out, question);
}

static void
skip_name(struct cursor *in)
{
	for (uint8_t size; (size = cursor_u8(in)) != 0;) {
		if ((size & POINTER) == POINTER) {
			cursor_u8(in);
			return;
		}
		cursor_raw(in, size);
	}
}

bool
dns_read_reply(struct span packet, const struct question *question,
    void (*found)(void *, struct span), void *arg)
{
	struct cursor in = cursor_over(packet);
	const struct header header = get_header(&in);
	struct question echoed;

	if (header.id != question->id || (header.flags & FLAG_REPLY) == 0 ||
	    header.questions != 1 || !get_question(&in, &echoed) ||
	    echoed.type != question->type ||
	    strcasecmp(echoed.name, question->name) != 0)
		return false;

	/* A truncated reply is still a reply. */
	for (uint16_t i = 0; i < header.answers && cursor_more(&in); i++) {
		struct span data;
		uint16_t type, class;

		skip_name(&in);
		type = cursor_u16(&in);
		class = cursor_u16(&in);
		cursor_u32(&in);
		data = cursor_raw(&in, cursor_u16(&in));
		if (class == CLASS_IN &&
		    ((type == DNS_TYPE_A && data.len == 4) ||
			(type == DNS_TYPE_AAAA && data.len == 16)))
			found(arg, data);
	}
	return true;
}

bool
dns_server_failed(struct span reply)
{
	struct cursor in = cursor_over(reply);
	const struct header header = get_header(&in);
	const unsigned int code = header.flags & FLAG_CODE;

	/* A server that does not recurse, and only refers to others. */
	if (code == DNS_NO_ERROR)
		return header.answers == 0 && header.additionals == 0 &&
		    (header.flags & (FLAG_AUTHORITY | FLAG_RECURSES)) == 0;
	return code == DNS_FAILURE || code == DNS_NOT_IMPLEMENTED ||
	    code == DNS_REFUSED;
}

bool
dns_truncated(struct span reply)
{
	struct cursor in = cursor_over(reply);

	return (get_header(&in).flags & FLAG_TRUNCATED) != 0;
}
