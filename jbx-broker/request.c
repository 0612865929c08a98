#include "jbx-broker/request.h"

#include <inttypes.h>

#include "common/wire/base64.h"

#define SCHEME "https://"
#define BASIC "Basic "

/*
 * The most that a field may have beside its keys. Else the box could pad it
 * until a server that quotes only so much of a bad field cuts the key short,
 * and so past scrubbing.
 */
#define BESIDE_KEYS_MAX 100

/* The only fields that get a key. A server may store or repeat any other. */
static const char *const authentication[] = { "Authorization", "Api-Key",
	"ApiKey", "Api-Token", "Circle-Token", "DD-Api-Key",
	"DD-Application-Key", "Deploy-Token", "Fastly-Key", "Job-Token",
	"Ocp-Apim-Subscription-Key", "Private-Token", "X-Access-Token",
	"X-Api-Key", "X-Api-Token", "X-Auth-Key", "X-Auth-Token",
	"X-Figma-Token", "X-Goog-Api-Key", "X-JFrog-Art-Api", "X-NuGet-ApiKey",
	"X-Shopify-Access-Token", "X-Subscription-Token", "X-Vault-Token",
	"Xi-Api-Key", NULL };

static const char *const dropped[] = {
	/* The broker writes these itself. */
	"Accept-Encoding", "Connection", "Content-Length", "Host",
	"Transfer-Encoding", "Upgrade",

	/* A key that is compressed, recoded or in pieces cannot be scrubbed. */
	"Accept-Charset", "If-Range", "Range", "Request-Range",
	"Sec-WebSocket-Extensions", "TE",

	/* These could name another host or protocol. */
	"Forwarded", "HTTP2-Settings", "X-Forwarded-Host", NULL
};

static const char *const method_overrides[] = { "X-HTTP-Method",
	"X-HTTP-Method-Override", "X-Method-Override", NULL };

/* The first two have the server repeat the request. */
static const char *const refused_methods[] = { "TRACE", "TRACK", "CONNECT",
	NULL };

/* Some servers read "_" in the name of a field as "-". */
static bool
is_dropped(struct span name)
{
	autobuf struct buf plain = { 0 };

	for (size_t i = 0; i < name.len; i++)
		buf_put_u8(&plain, name.data[i] == '_' ? '-' : name.data[i]);
	return http_is_among(buf_span(&plain), dropped);
}

/* Split the host off an absolute target, which keeps its path. */
static struct span
take_authority(struct span *target)
{
	struct cursor in = cursor_over(*target);
	struct span authority;
	size_t len = 0;

	cursor_raw(&in, strlen(SCHEME));
	while (len < in.rest.len && in.rest.data[len] != '/')
		len++;
	authority = cursor_raw(&in, len);
	*target = in.rest.len > 0 ? in.rest : span_of("/");
	return authority;
}

struct span
request_path(const struct http_head *head)
{
	struct span target = head->path;

	if (http_starts_with(target, SCHEME))
		take_authority(&target);
	return target;
}

static bool
names_destination(struct span authority, const struct destination *to)
{
	autofree char *port = xasprintf(":%u", to->port);
	struct cursor in = cursor_over(authority);

	if (!http_is_word(cursor_raw(&in, strlen(to->host)), to->host))
		return false;
	if (http_starts_with(in.rest, "."))
		cursor_u8(&in);
	return in.rest.len == 0 || http_is_word(in.rest, port);
}

bool
request_is_for(const struct http_head *head, const struct destination *to)
{
	struct span fields = head->fields, target = head->path, host;

	if (http_starts_with(target, SCHEME) &&
	    !names_destination(take_authority(&target), to))
		return false;
	return http_next_field(&fields, "Host", &host) &&
	    names_destination(host, to) &&
	    !http_next_field(&fields, "Host", &host);
}

static bool
has_tab(struct span text)
{
	return memchr(text.data, '\t', text.len) != NULL;
}

/* A server joins them, so one could be the other's padding. */
static bool
repeats_authentication(const struct http_head *head)
{
	for (const char *const *name = authentication; *name != NULL; name++) {
		struct span fields = head->fields, value;
		size_t count = 0;

		while (http_next_field(&fields, *name, &value))
			count++;
		if (count > 1)
			return true;
	}
	return false;
}

const char *
request_objection(const struct http_head *head)
{
	const struct span path = request_path(head);
	struct span fields = head->fields, name, value;

	if (http_is_among(head->method, refused_methods))
		return "TRACE and CONNECT are not passed on";
	while (http_take_field(&fields, &name, &value))
		if (http_is_among(name, method_overrides) &&
		    http_is_among(value, refused_methods))
			return "TRACE and CONNECT are not passed on";
	if (repeats_authentication(head))
		return "the request has an authentication field twice";
	if ((path.data[0] != '/' && !http_is_word(path, "*")) ||
	    has_tab(path) || has_tab(head->query))
		return "the request's target is not a path";
	if (head->version_1_0 &&
	    http_get_field(head, "Transfer-Encoding", &value))
		return "HTTP/1.0 has no chunked bodies";
	return NULL;
}

bool
request_wants_websocket(const struct http_head *head)
{
	return http_has_token(head, "Upgrade", "websocket");
}

static bool
is_word_at(struct span text, size_t at, struct span word)
{
	static const char separators[] = " \t\",:;=";
	const size_t end = at + word.len;

	return end <= text.len &&
	    memcmp(text.data + at, word.data, word.len) == 0 &&
	    (at == 0 || strchr(separators, text.data[at - 1]) != NULL) &&
	    (end == text.len || strchr(separators, text.data[end]) != NULL);
}

/* Put the values of keys in place of their placeholders, from `start` on. */
static uint32_t
substitute(struct buf *text, size_t start, const struct destination *to)
{
	const uint32_t allowed =
	    keyring_select(to->keyring, to->host, to->port);
	const struct span part =
	    SPAN(buf_span(text).data + start, text->len - start);
	autobuf struct buf changed = { 0 };
	size_t in_keys = 0;
	uint32_t used = 0;

	buf_add_span(&changed, part);
	for (size_t i = 0; i < to->keyring->count; i++) {
		const struct key *key = &to->keyring->keys[i];
		const struct span word = span_of(key->placeholder);

		for (size_t at = 0; (allowed & 1U << i) && at < part.len;
		     at++) {
			if (!is_word_at(part, at, word))
				continue;
			memcpy(changed.data + at, key->value, word.len);
			in_keys += word.len;
			used |= 1U << i;
			break;
		}
	}
	if (used == 0 || part.len > in_keys + BESIDE_KEYS_MAX)
		return 0;
	memcpy(text->data + start, changed.data, changed.len);
	return used;
}

static uint32_t
put_credentials(
    struct buf *out, struct span value, const struct destination *to)
{
	autobuf struct buf pair = { 0 };
	uint32_t used;

	if (http_starts_with(value, BASIC) &&
	    base64_decode(&pair,
		SPAN(value.data + strlen(BASIC), value.len - strlen(BASIC))) &&
	    (used = substitute(&pair, 0, to)) != 0) {
		buf_add_str(out, BASIC);
		base64_encode(out, buf_span(&pair));
		return used;
	}
	buf_add_span(out, value);
	return substitute(out, out->len - value.len, to);
}

/* With no destination, no key is put in. */
static uint32_t
put_fields(struct buf *out, struct span fields, const struct destination *to)
{
	struct span name, value;
	uint32_t used = 0;

	while (http_take_field(&fields, &name, &value)) {
		if (is_dropped(name))
			continue;
		buf_add_span(out, name);
		buf_add_str(out, ": ");
		if (to != NULL && http_is_among(name, authentication))
			used |= put_credentials(out, value, to);
		else
			buf_add_span(out, value);
		buf_add_str(out, "\r\n");
	}
	return used;
}

uint32_t
request_put(struct buf *out, const struct http_head *head,
    const struct http_body *body, const struct destination *to)
{
	struct span length;
	uint32_t used;

	buf_add_span(out, head->method);
	buf_add_str(out, " ");
	buf_add_span(out, request_path(head));
	if (head->path.data[head->path.len] == '?')
		buf_add_str(out, "?");
	buf_add_span(out, head->query);
	buf_printf(out, " HTTP/1.%d\r\nHost: %s", !head->version_1_0, to->host);
	if (to->port != HTTPS_PORT)
		buf_printf(out, ":%u", to->port);
	buf_add_str(out, "\r\n");
	used = put_fields(out, head->fields, to);
	if (body->stage == HTTP_BODY_CHUNK_SIZE)
		buf_add_str(out, "Transfer-Encoding: chunked\r\n");
	else if (http_get_field(head, "Content-Length", &length))
		buf_printf(out, "Content-Length: %" PRIu64 "\r\n", body->left);
	if (request_wants_websocket(head))
		buf_add_str(
		    out, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
	else if (!head->persistent)
		buf_add_str(out, "Connection: close\r\n");
	buf_add_str(out, "Accept-Encoding: identity\r\n\r\n");
	return used;
}

void
request_put_trailers(struct buf *out, struct span fields)
{
	put_fields(out, fields, NULL);
}
