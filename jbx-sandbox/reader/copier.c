#include "jbx-sandbox/reader/copier.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/confine/confine.h"
#include "common/protocol/box_walk.h"
#include "common/protocol/messages.h"
#include "common/text/utf8.h"
#include "jbx-sandbox/guard/secrets.h"
#include "jbx-sandbox/reader/redact.h"

const char *
copier_clean(struct buf *out, struct span file, const char *path,
    const struct strlist *omit, struct strlist *left_out)
{
	const bool toml = fnmatch("*.toml", path, FNM_CASEFOLD) == 0;
	struct secret secret;

	if (toml || fnmatch("*.json", path, FNM_CASEFOLD) == 0 ||
	    fnmatch("*.jsonc", path, FNM_CASEFOLD) == 0) {
		if (!redact_agent_settings(
			out, without_bom(file), toml, omit, left_out))
			return toml ? "it is not TOML in UTF-8" :
				      "it is not JSON in UTF-8";
	} else if (secrets_find(path, file, true, true, &secret)) {
		redact_findings(out, file, path);
		strlist_add(left_out, "what looks like a secret");
		if (out->len == 0)
			return "it holds a secret";
	} else {
		buf_add_span(out, file);
		return NULL;
	}
	if (out->len > STAND_IN_MAX)
		return "it is too large";
	return secrets_find(path, buf_span(out), true, true, &secret) ?
	    "it holds a secret" :
	    NULL;
}

static bool
answer(struct span request, const struct strlist *omit)
{
	struct cursor in = cursor_over(request);
	const char *path = cursor_string(&in, LIMIT_PATH);
	const struct span file = cursor_bytes(&in, STAND_IN_MAX);
	struct strlist left_out = { 0 };
	autobuf struct buf text = { 0 };
	autobuf struct buf names = { 0 };
	autobuf struct buf reply = { 0 };
	const char *refusal;

	if (!cursor_end(&in))
		fatal("the copier cannot use this request");
	refusal = copier_clean(&text, file, path, omit, &left_out);
	for (size_t i = 0; i < left_out.count; i++)
		buf_printf(
		    &names, "%s%.40s", i > 0 ? ", " : "", left_out.items[i]);
	strlist_free(&left_out);
	buf_put_u8(&reply, refusal == NULL);
	buf_put_string(&reply, refusal != NULL ? refusal : buf_cstr(&names));
	buf_put_bytes(&reply, refusal != NULL ? span_of("") : buf_span(&text));
	return msg_send(IPC_FD, MSG_CLEANED_COPY, 0, &reply);
}

int
copier_main(char **omit)
{
	struct strlist names = { 0 };
	struct msg request = { 0 };

	while (*omit != NULL)
		strlist_add(&names, *omit++);
	secrets_init();
	confine_child(&(struct confinement){ ROLE_DIFFER });
	while (msg_receive(IPC_FD, &session_protocol, &request) &&
	    request.type == MSG_CLEAN_COPY &&
	    answer(buf_span(&request.body), &names))
		buf_free(&request.body);
	buf_free(&request.body);
	strlist_free(&names);
	return EXIT_SUCCESS;
}
