#include "common/wire/http.h"

#include <string.h>
#include <strings.h>

#define MAX_CHUNK_LINE KIB(4)

bool
http_is_token(struct span text)
{
	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] <= ' ' || text.data[i] > '~' ||
		    strchr("\"(),/:;<=>?@[\\]{}", text.data[i]) != NULL)
			return false;
	return text.len > 0;
}

static bool
is_value(struct span text)
{
	for (size_t i = 0; i < text.len; i++)
		if ((text.data[i] < ' ' && text.data[i] != '\t') ||
		    text.data[i] == 0x7f)
			return false;
	return true;
}

bool
http_starts_with(struct span text, const char *prefix)
{
	return text.len >= strlen(prefix) &&
	    strncasecmp((const char *)text.data, prefix, strlen(prefix)) == 0;
}

bool
http_is_word(struct span text, const char *word)
{
	return text.len == strlen(word) && http_starts_with(text, word);
}

bool
http_is_among(struct span text, const char *const *words)
{
	for (; *words != NULL; words++)
		if (http_is_word(text, *words))
			return true;
	return false;
}

static struct span
trim(struct span text)
{
	while (text.len > 0 && (text.data[0] == ' ' || text.data[0] == '\t'))
		text = SPAN(text.data + 1, text.len - 1);
	while (text.len > 0 &&
	    (text.data[text.len - 1] == ' ' || text.data[text.len - 1] == '\t'))
		text.len--;
	return text;
}

/* Split what precedes `mark` off `rest`. With no mark, that is all of it. */
static struct span
take_until(struct span *rest, char mark)
{
	const uint8_t *found = memchr(rest->data, mark, rest->len);
	const struct span part = SPAN(rest->data,
	    found != NULL ? (size_t)(found - rest->data) : rest->len);
	const size_t used = part.len + (found != NULL);

	*rest = SPAN(rest->data + used, rest->len - used);
	return part;
}

static bool
take_line(struct span *rest, struct span *line)
{
	if (rest->len == 0 || memchr(rest->data, '\n', rest->len) == NULL)
		return false;
	*line = take_until(rest, '\n');
	if (line->len > 0 && line->data[line->len - 1] == '\r')
		line->len--;
	return true;
}

/* At most 15 digits, so that nothing overflows. */
static bool
parse_number(struct span text, unsigned int base, uint64_t *number)
{
	static const char digits[] = "0123456789abcdef";

	*number = 0;
	for (size_t i = 0; i < text.len; i++) {
		const uint8_t c = text.data[i];
		const char *digit =
		    memchr(digits, c >= 'A' ? c | 0x20 : c, base);

		if (digit == NULL)
			return false;
		*number = *number * base + (uint64_t)(digit - digits);
	}
	return text.len > 0 && text.len <= 15;
}

static bool
parse_status_line(struct span line, struct http_head *head)
{
	const struct span version = take_until(&line, ' ');
	uint64_t code;

	if ((!http_is_word(version, "HTTP/1.1") &&
		!http_is_word(version, "HTTP/1.0")) ||
	    !parse_number(take_until(&line, ' '), 10, &code) || code < 100 ||
	    code > 599)
		return false;
	head->version_1_0 = http_is_word(version, "HTTP/1.0");
	head->status = (unsigned int)code;
	return true;
}

static bool
parse_request_line(struct span line, struct http_head *head)
{
	head->method = take_until(&line, ' ');
	head->query = take_until(&line, ' ');
	if (!http_is_token(head->method) || !is_value(head->query))
		return false;
	head->path = take_until(&head->query, '?');
	head->persistent = http_is_word(line, "HTTP/1.1");
	head->version_1_0 = http_is_word(line, "HTTP/1.0");
	return head->path.len > 0 && (head->persistent || head->version_1_0);
}

static bool
is_field(struct span line)
{
	return memchr(line.data, ':', line.len) != NULL &&
	    http_is_token(take_until(&line, ':')) && is_value(line);
}

static enum http_progress
parse_head(struct http_head *head, struct span input,
    bool (*parse_first_line)(struct span, struct http_head *))
{
	const bool full = input.len >= HTTP_MAX_HEAD;
	const enum http_progress unfinished =
	    full ? HTTP_TOO_LARGE : HTTP_INCOMPLETE;
	struct span rest = SPAN(input.data, full ? HTTP_MAX_HEAD : input.len);
	struct span line;

	*head = (struct http_head){ 0 };
	if (!take_line(&rest, &line))
		return unfinished;
	if (!parse_first_line(line, head))
		return HTTP_MALFORMED;
	head->fields = SPAN(rest.data, 0);
	while (take_line(&rest, &line)) {
		if (line.len == 0) {
			head->size = (size_t)(rest.data - input.data);
			return HTTP_COMPLETE;
		}
		if (!is_field(line))
			return HTTP_MALFORMED;
		head->fields.len = (size_t)(rest.data - head->fields.data);
	}
	return unfinished;
}

enum http_progress
http_parse_response(struct http_head *head, struct span input)
{
	/* Another protocol may never send a line end. */
	if (input.len > 0 && input.data[0] != 'H')
		return HTTP_MALFORMED;
	return parse_head(head, input, parse_status_line);
}

enum http_progress
http_parse_request(struct http_head *head, struct span input)
{
	enum http_progress progress;

	if (input.len > 0 && !http_is_token(SPAN(input.data, 1)))
		return HTTP_MALFORMED;
	progress = parse_head(head, input, parse_request_line);
	if (progress == HTTP_COMPLETE &&
	    http_has_token(head, "Connection", "close"))
		head->persistent = false;
	return progress;
}

bool
http_take_field(struct span *fields, struct span *name, struct span *value)
{
	struct span line;

	if (!take_line(fields, &line))
		return false;
	*name = take_until(&line, ':');
	*value = trim(line);
	return true;
}

bool
http_next_field(struct span *fields, const char *name, struct span *value)
{
	struct span found, text;

	while (http_take_field(fields, &found, &text)) {
		if (http_is_word(found, name)) {
			*value = text;
			return true;
		}
	}
	return false;
}

bool
http_get_field(
    const struct http_head *head, const char *name, struct span *value)
{
	struct span fields = head->fields;

	return http_next_field(&fields, name, value);
}

bool
http_has_token(
    const struct http_head *head, const char *name, const char *token)
{
	struct span fields = head->fields;
	struct span value;

	while (http_next_field(&fields, name, &value))
		while (value.len > 0)
			if (http_is_word(trim(take_until(&value, ',')), token))
				return true;
	return false;
}

struct span
http_last_item(const struct http_head *head, const char *name)
{
	struct span fields = head->fields, last = span_of("");
	struct span value;

	while (http_next_field(&fields, name, &value))
		while (value.len > 0)
			last = trim(take_until(&value, ','));
	return last;
}

struct span
http_get_pair(struct span pairs, char mark, const char *name)
{
	while (pairs.len > 0) {
		struct span pair = trim(take_until(&pairs, mark));

		if (span_equal(take_until(&pair, '='), span_of(name)))
			return pair;
	}
	return span_of("");
}

struct span
http_get_bearer(const struct http_head *head)
{
	struct span value;

	if (http_get_field(head, "Authorization", &value) &&
	    http_is_word(take_until(&value, ' '), "Bearer"))
		return trim(value);
	return span_of("");
}

bool
http_put_field(struct buf *out, const char *name, const char *value)
{
	if (!http_is_token(span_of(name)) || !is_value(span_of(value)))
		return false;
	buf_printf(out, "%s: %s\r\n", name, value);
	return true;
}

enum http_progress
http_body_begin(
    struct http_body *body, const struct http_head *head, size_t max)
{
	struct span fields = head->fields, codings = head->fields;
	struct span length, other;
	const bool sized = http_next_field(&fields, "Content-Length", &length);

	*body = (struct http_body){ .stage = HTTP_BODY_DONE, .room = max };
	if (head->status / 100 == 1 || head->status == 204 ||
	    head->status == 304)
		return HTTP_COMPLETE;

	/* A body with two lengths is how messages are smuggled. */
	if (http_next_field(&codings, "Transfer-Encoding", &other)) {
		if (sized || !http_is_word(other, "chunked") ||
		    http_next_field(&codings, "Transfer-Encoding", &other))
			return HTTP_MALFORMED;
		body->stage = HTTP_BODY_CHUNK_SIZE;
		return HTTP_INCOMPLETE;
	}
	if (!sized && head->status == 0)
		return HTTP_COMPLETE;
	if (!sized) {
		body->stage = HTTP_BODY_UNTIL_CLOSE;
		body->left = UINT64_MAX;
		return HTTP_INCOMPLETE;
	}
	if (!parse_number(length, 10, &body->left) ||
	    http_next_field(&fields, "Content-Length", &other))
		return HTTP_MALFORMED;
	if (body->left == 0)
		return HTTP_COMPLETE;
	body->stage = HTTP_BODY_SIZED;
	return body->left > max ? HTTP_TOO_LARGE : HTTP_INCOMPLETE;
}

static enum http_progress
decode_data(struct http_body *body, struct cursor *input, struct buf *out)
{
	const size_t len =
	    input->rest.len < body->left ? input->rest.len : (size_t)body->left;

	if (len > body->room)
		return HTTP_TOO_LARGE;
	buf_add_span(out, cursor_raw(input, len));
	body->room -= len;
	body->left -= len;
	if (body->left > 0)
		return HTTP_INCOMPLETE;
	body->stage = body->stage == HTTP_BODY_CHUNK ? HTTP_BODY_CHUNK_END :
						       HTTP_BODY_DONE;
	return HTTP_COMPLETE;
}

static enum http_progress
decode_trailer(struct http_body *body, struct span line)
{
	if (line.len == 0)
		body->stage = HTTP_BODY_DONE;
	if (line.len == 0 || body->trailers == NULL)
		return HTTP_COMPLETE;
	if (!is_field(line) || body->trailers->len + line.len > HTTP_MAX_HEAD)
		return HTTP_MALFORMED;
	buf_add_span(body->trailers, line);
	buf_add_str(body->trailers, "\r\n");
	return HTTP_COMPLETE;
}

/* One of the lines that frame a chunked body. */
static enum http_progress
decode_framing(struct http_body *body, struct cursor *input)
{
	struct span line;

	if (!take_line(&input->rest, &line))
		return input->rest.len > MAX_CHUNK_LINE ? HTTP_MALFORMED :
							  HTTP_INCOMPLETE;
	if (body->stage == HTTP_BODY_CHUNK_END) {
		body->stage = HTTP_BODY_CHUNK_SIZE;
		return line.len == 0 ? HTTP_COMPLETE : HTTP_MALFORMED;
	}
	if (body->stage == HTTP_BODY_TRAILER)
		return decode_trailer(body, line);
	if (!parse_number(trim(take_until(&line, ';')), 16, &body->left))
		return HTTP_MALFORMED;
	body->stage = body->left > 0 ? HTTP_BODY_CHUNK : HTTP_BODY_TRAILER;
	return body->left > body->room ? HTTP_TOO_LARGE : HTTP_COMPLETE;
}

enum http_progress
http_body_decode(struct http_body *body, struct cursor *input, struct buf *out)
{
	enum http_progress step = HTTP_COMPLETE;

	while (step == HTTP_COMPLETE && body->stage != HTTP_BODY_DONE) {
		if (body->stage == HTTP_BODY_SIZED ||
		    body->stage == HTTP_BODY_UNTIL_CLOSE ||
		    body->stage == HTTP_BODY_CHUNK)
			step = decode_data(body, input, out);
		else
			step = decode_framing(body, input);
	}
	return step;
}
