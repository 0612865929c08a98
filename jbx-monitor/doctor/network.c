/* Asking the relay and SovGuard one question each. */
#include <sodium.h>
#include <string.h>

#include "common/audit/keys.h"
#include "common/base/limits.h"
#include "common/spawn/spawn.h"
#include "jbx-monitor/doctor/checks.h"

/* How jbx-relayc's message starts when the relay refuses a token. */
#define TOKEN_REFUSED "the relay refused the token"

/* A relay that turns down a made-up token has been reached, and works. */
void
check_relay(struct report *report, const char *url)
{
	autobuf struct buf question = { 0 };
	autobuf struct buf answer = { 0 };
	const struct public_key key = { 0 };
	uint8_t random[16];
	char token[2 * sizeof(random) + 1];
	enum link_event event;
	struct error error;
	const char *detail;
	struct cursor in;

	randombytes_buf(random, sizeof(random));
	sodium_bin2hex(token, sizeof(token), random, sizeof(random));
	buf_put_string(&question, url);
	buf_put_string(&question, token);
	buf_put_string(&question, NULL);
	buf_put_u8(&question, false);
	buf_put_bytes(&question, SPAN(key.bytes, sizeof(key.bytes)));
	if (!relayc_ask(NULL, "relay", MSG_CONNECT, &question, MSG_LINK,
		&answer, &error)) {
		report_add(report, "relay", GRADE_FAILED, "%s", error.text);
		return;
	}

	in = cursor_over(buf_span(&answer));
	event = cursor_enum(&in, LINK_EVENT_COUNT);
	detail = cursor_string(&in, LIMIT_NOTE);
	if (!cursor_end(&in))
		report_add(report, "relay", GRADE_FAILED,
		    "jbx-relayc broke the protocol; reinstall Jailbox");
	else if (event == LINK_CONNECTED)
		report_add(report, "relay", GRADE_NOTE,
		    "it answers, but took a made-up token; tell its operator");
	else if (strncmp(detail, TOKEN_REFUSED, strlen(TOKEN_REFUSED)) == 0)
		report_add(report, "relay", GRADE_OK,
		    "it answers, and refuses a made-up token");
	else
		report_add(report, "relay", GRADE_FAILED, "%s", detail);
}

void
check_sovguard(struct report *report, const struct settings *settings)
{
	autobuf struct buf question = { 0 };
	autobuf struct buf answer = { 0 };
	enum sovguard_outcome outcome;
	struct error error;
	const char *detail;
	struct cursor in;

	buf_put_string(&question, settings->url);
	buf_put_string(&question, settings->key);
	buf_put_string(&question, settings->encryption_key);
	if (!relayc_ask(NULL, "sovguard", MSG_SOVGUARD_START, &question,
		MSG_SOVGUARD_VERDICT, &answer, &error)) {
		report_add(report, "sovguard", GRADE_FAILED, "%s", error.text);
		return;
	}

	in = cursor_over(buf_span(&answer));
	outcome = cursor_enum(&in, SOVGUARD_OUTCOME_COUNT);
	cursor_u8(&in);
	detail = cursor_string(&in, LIMIT_NOTE);
	if (!cursor_end(&in))
		report_add(report, "sovguard", GRADE_FAILED,
		    "jbx-relayc broke the protocol; reinstall Jailbox");
	else if (outcome == SOVGUARD_OK)
		report_add(report, "sovguard", GRADE_OK, "it takes the key");
	else if (outcome == SOVGUARD_UNAVAILABLE)
		report_add(report, "sovguard", GRADE_NOTE,
		    "%s; check the URL and the network; until then sessions "
		    "have the local guard alone",
		    detail);
	else
		report_add(report, "sovguard", GRADE_FAILED,
		    "%s; correct it with `jailbox config set`", detail);
}
