#include "common/wire/broker.h"

#include <stdlib.h>

#include "common/wire/dns.h"

static const struct msg_spec specs[MSG_BROKER_COUNT] = {
	MSG_SPEC(MSG_BROKER_SECRET, MSG_SMALL),
	MSG_SPEC(MSG_BROKER_START, 0),
	MSG_SPEC(MSG_BROKER_AUTHORITY, KIB(256)),
	MSG_SPEC(MSG_BROKER_EVENT, MSG_SMALL),
	MSG_SPEC(MSG_BROKER_LOGGED, 0),
	MSG_SPEC(MSG_BROKER_CONNECTION, KIB(256)),
};

const struct protocol broker_protocol = { specs, MSG_BROKER_COUNT };

const char *
broker_verdict_name(enum broker_verdict verdict)
{
	static const char *const names[BROKER_VERDICTS] = {
		[BROKER_USED] = "ok",
		[BROKER_BUSY] = "busy",
		[BROKER_HANDSHAKE] = "handshake",
		[BROKER_UNVERIFIED] = "unverified",
		[BROKER_OTHER_NAME] = "other-name",
		[BROKER_REQUEST] = "bad-request",
		[BROKER_RESPONSE] = "bad-response",
	};

	return names[verdict];
}

static void
put_text(struct buf *out, struct span text)
{
	if (text.len > BROKER_TEXT_MAX)
		text.len = BROKER_TEXT_MAX;
	buf_put_bytes(out, text);
}

void
broker_event_put(struct buf *out, const struct broker_event *event)
{
	buf_put_u8(out, (uint8_t)event->verdict);
	put_text(out, event->secret);
	put_text(out, event->host);
	put_text(out, event->method);
	put_text(out, event->path);
	put_text(out, event->cause);
}

bool
broker_event_get(struct span body, struct broker_event *event)
{
	struct cursor in = cursor_over(body);

	event->verdict = cursor_enum(&in, BROKER_VERDICTS);
	event->secret = cursor_bytes(&in, SECRET_NAME_MAX);
	event->host = cursor_bytes(&in, DNS_NAME_MAX);
	event->method = cursor_bytes(&in, BROKER_TEXT_MAX);
	event->path = cursor_bytes(&in, BROKER_TEXT_MAX);
	event->cause = cursor_bytes(&in, BROKER_TEXT_MAX);
	return cursor_end(&in);
}

uint16_t
secret_host_port(const char *host)
{
	const char *colon = strchr(host, ':');

	return colon != NULL ? (uint16_t)strtoul(colon + 1, NULL, 10) :
			       HTTPS_PORT;
}

char *
secret_host_pattern(const char *host)
{
	return xstrndup(host, strcspn(host, ":"));
}

bool
secret_hosts_match(const struct strlist *hosts, const char *name, uint16_t port)
{
	for (size_t i = 0; i < hosts->count; i++) {
		autofree char *pattern = secret_host_pattern(hosts->items[i]);

		if ((port == 0 || port == secret_host_port(hosts->items[i])) &&
		    (name == NULL || dns_name_matches(name, pattern)))
			return true;
	}
	return false;
}
