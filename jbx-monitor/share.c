#include "jbx-monitor/share.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "common/audit/keys.h"
#include "common/base/limits.h"
#include "common/base/print.h"
#include "common/wire/url.h"

#define PUBLIC_DOMAIN "junction41.io"

struct invitation {
	const char *uid;
	const char *agent_key;
	const char *url;
	const char *relay_key;
};

bool
share_url_allowed(const char *text, struct error *error)
{
	const size_t suffix = strlen(PUBLIC_DOMAIN);
	struct error why;
	struct url url;
	size_t len;

	if (!url_parse(&url, text, &why))
		return fail(error, "bad relay URL: %s", why.text);
	for (len = strlen(url.host); len > 0 && url.host[len - 1] == '.';)
		len--;
	return len < suffix ||
	    memcmp(url.host + len - suffix, PUBLIC_DOMAIN, suffix) != 0 ||
	    (len > suffix && url.host[len - suffix - 1] != '.') ||
	    fail(error,
		"--share is for a jbx-relayd of your own; Junction41 gives "
		"each job a token: --uid TOKEN");
}

static bool
is_plain(const char *text)
{
	return text[0] != '\0' && url_is_plain(text);
}

/* What is printed will be pasted into a shell, so it must all be plain. */
static bool
get_invitation(
    struct span answer, struct invitation *invitation, struct error *error)
{
	struct cursor in = cursor_over(answer);
	const char *failure = cursor_string(&in, LIMIT_NOTE);
	struct public_key key;
	struct error ignored;
	struct url url;

	if (failure[0] != '\0')
		return fail(error, "%s", failure);
	invitation->uid = cursor_string(&in, LIMIT_NOTE);
	invitation->agent_key = cursor_string(&in, LIMIT_NOTE);
	invitation->url = cursor_string(&in, LIMIT_PATH);
	invitation->relay_key = cursor_string(&in, LIMIT_NOTE);
	return (cursor_end(&in) && is_plain(invitation->uid) &&
		   is_plain(invitation->agent_key) &&
		   is_plain(invitation->url) &&
		   url_parse(&url, invitation->url, &ignored) &&
		   key_parse(&key, invitation->relay_key)) ||
	    fail(error,
		"the relay's answer is malformed; check that the URL is a "
		"jbx-relayd's");
}

static void
print_invitation(const struct invitation *invitation, const char *job)
{
	print_line("Shared as job %s. Give the agent this command:", job);
	putchar('\n');
	print_line("  claude mcp add --transport http jailbox '%s' --header "
		   "'Authorization: Bearer %s'",
	    invitation->url, invitation->agent_key);
	putchar('\n');
	print_line("or this MCP configuration:");
	putchar('\n');
	print_line("  {\"mcpServers\":{\"jailbox\":{\"type\":\"http\",\"url\":"
		   "\"%s\",\"headers\":{\"Authorization\":\"Bearer %s\"}}}}",
	    invitation->url, invitation->agent_key);
	putchar('\n');
	print_line("That key works until this session ends. The relay signs as "
		   "%s",
	    invitation->relay_key);
	fflush(stdout);
}

bool
share_begin(
    struct options *options, const struct project *project, struct error *error)
{
	const enum mode mode = options->rights.mode;
	autobuf struct buf question = { 0 };
	autobuf struct buf answer = { 0 };
	struct invitation invitation = { 0 };
	uint8_t random[8];
	char job[2 * sizeof(random) + 1];
	bool answered;

	randombytes_buf(random, sizeof(random));
	sodium_bin2hex(job, sizeof(job), random, sizeof(random));

	/* So that growing leaves no copy of the key behind. */
	buf_reserve(&question, strlen(options->relay) + 2 * LIMIT_PATH);
	buf_put_string(&question, options->relay);
	buf_put_string(&question, options->operator_key);
	buf_put_string(&question, job);
	buf_put_u8(&question, mode != MODE_READ_ONLY);
	buf_put_u8(&question, mode != MODE_STANDARD);
	answered = relayc_ask(
	    project, "share", MSG_SHARE, &question, MSG_SHARED, &answer, error);
	sodium_memzero(question.data, question.len);
	sodium_memzero(options->operator_key, strlen(options->operator_key));

	if (!answered || !get_invitation(buf_span(&answer), &invitation, error))
		return false;
	options->uid = xstrdup(invitation.uid);
	print_invitation(&invitation, job);
	sodium_memzero(answer.data, answer.len);
	return true;
}
