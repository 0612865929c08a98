#include "jbx-relayd/controller/routes.h"

#include <stdio.h>

#include "jbx-relayd/controller/auth.h"

#define LIMIT_SESSIONS 50000 /* open at once */
#define LIMIT_TOKENS 32      /* remembered for a session, beside its agent's */

struct route_request {
	struct controller *controller;
	struct credentials shown;
	enum bearer bearer;
	const char *url; /* the relay's */
	struct session_row asked;

	/* The job's latest session, if its route needs one. */
	struct session_row row;
	struct hosted *open; /* or NULL if it has ended */

	struct buf data; /* members, for a success */
	struct buf body; /* for any other answer */
};

/* Each returns the HTTP status. */
typedef unsigned int route_handler(struct route_request *query);

static unsigned int
refuse(struct route_request *query, unsigned int status, const char *code,
    const char *message)
{
	rest_put_error(&query->body, code, message);
	return status;
}

static void
record_relay_key(struct route_request *query, const char *name)
{
	record_string(&query->data, name,
	    key_format(&query->controller->settings.public_key).text);
}

static unsigned int
get_key(struct route_request *query)
{
	record_string(&query->data, "algorithm", "Ed25519");
	record_relay_key(query, "publicKey");
	return 200;
}

static unsigned int
post_token(struct route_request *query)
{
	const struct session_row *asked = &query->asked;
	autofree char *command = NULL, *mcp = NULL;
	struct buf *data = &query->data;
	struct hosted *session;
	struct token uid;

	if (query->open != NULL)
		return refuse(query, 409, "SESSION_EXISTS",
		    "This job has an open session; finish or abort it first");
	if (query->controller->by_serial.count >= LIMIT_SESSIONS)
		return refuse(query, 503, "RELAY_FULL",
		    "This relay has too many open sessions; use another");
	session = hosted_create(query->controller, asked);
	uid = hosted_issue(session, SECRET_UID);
	command =
	    xasprintf("jailbox . --uid %s --relay '%s'%s", uid.text, query->url,
		!asked->may_write     ? "" :
		    asked->supervised ? " --write --supervised" :
					" --write --standard");
	mcp = xasprintf("%s/v1/jailbox/%s/mcp", query->url, asked->job);

	record_string(data, "sessionId", session->row.id);
	record_string(data, "workspaceUid", uid.text);
	record_string(data, "jailboxUid", uid.text);
	record_string(data, "command", command);
	row_record_terms(data, &session->row);
	record_string(
	    data, "agentKey", hosted_issue(session, SECRET_AGENT_KEY).text);
	record_string(data, "mcpUrl", mcp);
	record_relay_key(query, "relayKey");
	return 200;
}

static unsigned int
refuse_ended(struct route_request *query)
{
	return refuse(query, 409, "SESSION_ENDED",
	    "This job's session has ended; create another");
}

static unsigned int
get_connect_token(struct route_request *query)
{
	autofree char *url = xasprintf("%s/ws", query->url);

	if (query->open == NULL)
		return refuse_ended(query);
	record_string(&query->data, "token",
	    hosted_issue(query->open, SECRET_CONNECT).text);
	database_trim_tokens(
	    query->controller->settings.db, query->row.serial, LIMIT_TOKENS);
	record_string(&query->data, "wsUrl", url);
	record_number(&query->data, "expiresIn",
	    auth_token_life_ms(query->controller) / 1000);
	return 200;
}

static unsigned int
get_status(struct route_request *query)
{
	const struct session_row *row = &query->row;
	const struct hosted *open = query->open;
	autobuf struct buf attestation = { 0 };
	struct buf *data = &query->data;

	record_string(data, "id", row->id);
	record_string(data, "jobId", row->job);
	record_string(data, "status", session_status_name(row->status));
	row_record_terms(data, row);
	record_bool(data, "agentConnected",
	    open != NULL && open->tickets[SIDE_AGENT] != 0);
	record_bool(data, "buyerConnected",
	    open != NULL && open->tickets[SIDE_BUYER] != 0);
	row_record_counts(data, "counts", row);
	if (row->status == STATUS_DISCONNECTED && open != NULL &&
	    query->bearer == BEARER_OPERATOR)
		record_string(
		    data, "reconnectToken", hosted_reconnect_token(open).text);
	database_get_attestation(
	    query->controller->settings.db, row->serial, &attestation);
	if (attestation.len > 0)
		buf_printf(data, ",\"attestation\":%s", buf_cstr(&attestation));
	return 200;
}

static unsigned int
get_attestation(struct route_request *query)
{
	database_get_attestation(
	    query->controller->settings.db, query->row.serial, &query->body);
	if (query->body.len == 0)
		return refuse(query, 404, "NO_ATTESTATION",
		    "Only a session that the buyer accepted has an attestation");
	buf_add_str(&query->body, "\n");
	return 200;
}

static unsigned int
post_abort(struct route_request *query)
{
	if (query->open == NULL)
		return refuse_ended(query);
	hosted_set_status(
	    query->open, STATUS_ABORTED, "aborted by the relay's operator");
	record_string(
	    &query->data, "status", session_status_name(STATUS_ABORTED));
	return 200;
}

static const struct {
	enum bearer least;
	bool needs_session;
	route_handler *handle;
} routes[ROUTE_COUNT] = {
	[ROUTE_KEY] = { BEARER_NOBODY, false, get_key },
	[ROUTE_TOKEN] = { BEARER_OPERATOR, false, post_token },
	[ROUTE_CONNECT_TOKEN] = { BEARER_AGENT, true, get_connect_token },
	[ROUTE_STATUS] = { BEARER_AGENT, true, get_status },
	[ROUTE_ATTESTATION] = { BEARER_OPERATOR, true, get_attestation },
	[ROUTE_ABORT] = { BEARER_OPERATOR, true, post_abort },
};

static unsigned int
answer(struct route_request *query, enum route route)
{
	struct controller *controller = query->controller;

	if (routes[route].least == BEARER_NOBODY)
		return routes[route].handle(query);
	if ((query->bearer = auth_bearer(controller, &query->shown)) ==
	    BEARER_NOBODY)
		return refuse(
		    query, 401, "UNAUTHORIZED", "Authentication failed");
	if (query->bearer < routes[route].least)
		return refuse(query, 403, "FORBIDDEN",
		    "This route takes the operator's key");
	if (database_latest(
		controller->settings.db, query->shown.job, &query->row))
		query->open = hosted_find(controller, query->row.serial);
	else if (routes[route].needs_session)
		return refuse(query, 404, "NOT_FOUND",
		    "This job has no session; POST to its token route first");
	if (query->open != NULL)
		query->row = query->open->row;
	return routes[route].handle(query);
}

bool
routes_on_request(struct controller *controller, struct front_msg *request)
{
	struct cursor *in = &request->in;
	struct route_request query = { .controller = controller,
		.shown = credentials_get(in) };
	const enum route route = cursor_enum(in, ROUTE_COUNT);
	autobuf struct buf out = { 0 };

	query.url = cursor_string(in, LIMIT_URL);
	query.asked.may_read = cursor_bool(in);
	query.asked.may_write = cursor_bool(in);
	query.asked.supervised = cursor_bool(in);
	if (!cursor_end(in) ||
	    (route != ROUTE_KEY && !job_id_valid(span_of(query.shown.job))))
		return false;
	snprintf(
	    query.asked.job, sizeof(query.asked.job), "%s", query.shown.job);
	if (controller->settings.public_url[0] != '\0')
		query.url = controller->settings.public_url;

	buf_put_u32(&out, answer(&query, route));
	if (query.body.len == 0)
		buf_printf(
		    &query.body, "{\"data\":{%s}}", buf_cstr(&query.data) + 1);
	buf_put_bytes(&out, buf_span(&query.body));
	controller_send(controller, MSG_ROUTED, request->id, &out);
	buf_free(&query.data);
	buf_free(&query.body);
	return true;
}
