#include "jbx-relayd/front/forward.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/digest.h"
#include "common/base/jsonw.h"
#include "common/base/limits.h"
#include "common/text/jsonr.h"
#include "jbx-relayd/front/callid.h"
#include "jbx-relayd/front/exchange.h"
#include "jbx-relayd/front/party.h"

/* A session's calls that await results. One alone may be of any size. */
#define LIMIT_FLIGHTS 256
#define LIMIT_FLIGHT_BYTES MIB(32)

/* Results that wait for an agent. Beyond it, only small ones are added. */
#define LIMIT_WAITING MIB(32)
#define SMALL KIB(16)

/* What all rooms keep together. Beyond it, each may keep a little. */
#define LIMIT_HELD MIB(512)
#define ALLOWANCE KIB(32)

const char *const result_names[RESULT_MEMBERS + 1] = {
	[RESULT_ID] = "id",
	[RESULT_SUCCESS] = "success",
	[RESULT_RESULT] = "result",
	[RESULT_ERROR] = "error",
	[RESULT_METADATA] = "metadata",
};

enum {
	META_OPERATION,
	META_PATH,
	META_SIZE,
	META_HASH,
	META_BLOCKED,
	META_MEMBERS
};

static const char *const meta_names[META_MEMBERS + 1] = { "operation", "path",
	"sizeBytes", "contentHash", "blocked" };

struct flight {
	TAILQ_ENTRY(flight) link;
	enum tool tool;
	struct buf json; /* kept until it is answered, to be sent again */
	struct exchange *exchange;
	struct mcp_call *call;
	bool cancelled;
	char id[];
};

static struct flight *
find(const struct room *room, const char *id)
{
	struct flight *flight;

	TAILQ_FOREACH (flight, &room->flights, link)
		if (strcmp(flight->id, id) == 0)
			break;
	return flight;
}

static void
land(struct room *room, struct flight *flight)
{
	TAILQ_REMOVE(&room->flights, flight, link);
	room->nflights--;
	room->flight_bytes -= flight->json.len;
	room->front->held -= flight->json.len;
	buf_free(&flight->json);
	free(flight);
}

static bool
may_keep(const struct room *room, size_t len)
{
	return room->front->held + len <= LIMIT_HELD ||
	    room->flight_bytes + room->parked.len + len <= ALLOWANCE;
}

/* The parts of the result for an agent. Returns how many there are. */
static size_t
result_parts(struct span *parts, struct span id, const struct span members[])
{
	static const char *const labels[RESULT_MEMBERS] = {
		[RESULT_SUCCESS] = ",\"success\":",
		[RESULT_RESULT] = ",\"result\":",
		[RESULT_ERROR] = ",\"error\":",
		[RESULT_METADATA] = ",\"metadata\":",
	};
	size_t count = 0;

	parts[count++] = span_of("{\"id\":");
	parts[count++] = id;
	for (size_t i = RESULT_SUCCESS; i < RESULT_MEMBERS; i++) {
		if (members[i].len > 0) {
			parts[count++] = span_of(labels[i]);
			parts[count++] = members[i];
		}
	}
	parts[count++] = span_of("}");
	return count;
}

static void
park(struct room *room, uint32_t epoch, const struct span *parts, size_t count)
{
	const size_t before = room->parked.len;
	size_t len = 0;

	for (size_t i = 0; i < count; i++)
		len += parts[i].len;
	if (before > 2 * LIMIT_WAITING || !may_keep(room, len))
		return;
	buf_put_u32(&room->parked, epoch);
	buf_put_u32(&room->parked, (uint32_t)len);
	for (size_t i = 0; i < count; i++)
		buf_add_span(&room->parked, parts[i]);
	room->front->held += room->parked.len - before;
}

/* Another epoch's agent could take the result for one of its own. */
static void
answer_agent(struct room *room, const char *id, const struct span members[])
{
	struct party *agent = room->seats[SIDE_AGENT];
	autobuf struct buf own = { 0 };
	const uint32_t epoch = callid_unwrap(&own, id);
	struct span parts[2 * RESULT_MEMBERS + 1];
	const size_t count = result_parts(parts, buf_span(&own), members);

	if (epoch == 0 || epoch < room->epoch)
		return;
	if (agent == NULL || !conn_is_open(agent->conn))
		park(room, epoch, parts, count);
	else if (epoch == room->epoch)
		party_emit_parts(agent, "mcp:result", parts, count);
}

static void
answer(struct room *room, const struct forwarded *call,
    const struct span members[])
{
	if (call->exchange != NULL)
		exchange_answer(call->exchange, call->call, members);
	else
		answer_agent(room, call->id, members);
}

static void
answer_failure(struct room *room, const struct forwarded *call,
    const char *text, bool blocked)
{
	struct span members[RESULT_MEMBERS] = { [RESULT_SUCCESS] =
						    span_of("false") };
	autobuf struct buf error = { 0 };
	autobuf struct buf metadata = { 0 };

	jsonw_string(&error, span_of(text));
	buf_printf(&metadata,
	    "{\"operation\":\"%s\",\"path\":\"\",\"sovguardScore\":0%s}",
	    operation_name(tools[call->tool].operation),
	    blocked ? ",\"blocked\":true" : "");
	members[RESULT_ERROR] = buf_span(&error);
	members[RESULT_METADATA] = buf_span(&metadata);
	answer(room, call, members);
}

static struct forwarded
call_of(const struct flight *flight)
{
	return (struct forwarded){ .id = flight->id,
		.tool = flight->tool,
		.exchange = flight->exchange,
		.call = flight->call };
}

static void
put_text(struct buf *out, struct span json, size_t max)
{
	autobuf struct buf text = { 0 };

	jsonr_text(json, max, &text);
	buf_put_string(out, buf_cstr(&text));
}

/*
 * For a call that we did not see, the buyer's word has to do. So it does for
 * whether an edit was a dry run, which only reads.
 */
static enum operation
operation_of(enum tool tool, struct span claimed)
{
	for (enum operation op = 0; op <= OP_SEARCH; op++)
		if ((tool == TOOL_UNKNOWN ||
			(tool == TOOL_EDIT_FILE && op == OP_READ)) &&
		    jsonr_is_string(claimed, operation_name(op)))
			return op;
	return tools[tool].operation;
}

static void
record(const struct room *room, const char *id, enum tool tool,
    enum outcome outcome, const struct span meta[])
{
	struct buf *out = front_operation(room->front);
	uint64_t size = 0;

	jsonr_number(meta[META_SIZE], &size);
	buf_put_u64(out, room->serial);
	buf_put_string(out, id);
	buf_put_u8(out, (uint8_t)operation_of(tool, meta[META_OPERATION]));
	buf_put_u8(out, (uint8_t)outcome);
	buf_put_u8(out, (uint8_t)tool);
	put_text(out, meta[META_PATH], LIMIT_PATH);
	buf_put_u64(out, size);
	put_text(out, meta[META_HASH], sizeof(struct digest_text));
}

/* A tool that we do not know might do either. */
static bool
is_permitted(const struct room *room, enum tool tool)
{
	if (tool == TOOL_UNKNOWN)
		return room->may_read && room->may_write;
	return tools[tool].operation == OP_WRITE ? room->may_write :
						   room->may_read;
}

static void
refuse_permission(struct room *room, const struct forwarded *call)
{
	static const struct span no_metadata[META_MEMBERS];
	autobuf struct buf id = { 0 };
	const char *text = "blocked: this session does not permit reading.";

	if (call->tool == TOOL_UNKNOWN)
		text = "blocked: unknown tool. Check its name.";
	else if (tools[call->tool].operation == OP_WRITE)
		text =
		    "blocked: this session is read-only. Describe the change instead.";

	/* Its own id stays free, since the buyer has not seen it. */
	callid_random(&id);
	record(room, buf_cstr(&id), call->tool, OUTCOME_REFUSED, no_metadata);
	answer_failure(room, call, text, true);
}

/* These pass, so none has a word that tells an agent to give a path up. */
static bool
can_go_now(struct room *room, const struct forwarded *call, struct error *error)
{
	static const char *const waits[STATUS_COUNT] = {
		[STATUS_PENDING] = "is pending: the buyer has not started it",
		[STATUS_PAUSED] = "is paused by the buyer",
		[STATUS_DISCONNECTED] = "is waiting for the buyer to reconnect",
	};
	const size_t len = call->params.len;
	uint64_t wait;

	if (room->status != STATUS_ACTIVE)
		return fail(error, "the session %s. Try again later.",
		    waits[room->status]);
	if (room->nflights >= LIMIT_FLIGHTS ||
	    (room->nflights > 0 &&
		room->flight_bytes + len > LIMIT_FLIGHT_BYTES))
		return fail(error,
		    "too many calls are waiting. Wait for their results, then send this one again.");
	if (!may_keep(room, len) || front_congested(room->front))
		return fail(error, "the relay is busy. Try again later.");
	wait = rate_take(&room->rate, &room->front->settings.rates, now_ms());
	return wait == 0 ||
	    fail(error, "rate limit exceeded. Try again in %" PRIu64 " ms.",
		wait);
}

static void
take_off(struct room *room, const struct forwarded *call)
{
	const size_t id_size = strlen(call->id) + 1;
	struct flight *flight = xmalloc(sizeof(*flight) + id_size);
	struct buf *json = &flight->json;

	*flight = (struct flight){ .tool = call->tool,
		.exchange = call->exchange,
		.call = call->call };
	memcpy(flight->id, call->id, id_size);
	buf_reserve(json, call->params.len);
	buf_add_str(json, "{\"id\":");
	jsonw_string(json, span_of(call->id));
	buf_add_str(json, ",\"tool\":");
	buf_add_span(json, call->name);
	buf_add_str(json, ",\"params\":");
	buf_add_span(json, call->params.len > 0 ? call->params : span_of("{}"));
	buf_add_str(json, "}");

	TAILQ_INSERT_TAIL(&room->flights, flight, link);
	room->nflights++;
	room->flight_bytes += json->len;
	room->front->held += json->len;
	party_emit(room->seats[SIDE_BUYER], "mcp:call", buf_span(json));
}

void
forward_call(struct room *room, const struct forwarded *call)
{
	struct error error;

	/* The result of the first is still to come. */
	if (find(room, call->id) != NULL)
		return;
	if (!can_go_now(room, call, &error))
		answer_failure(room, call, error.text, false);
	else if (!is_permitted(room, call->tool))
		refuse_permission(room, call);
	else
		take_off(room, call);
}

/* An agent that does not read must not hold up its buyer, or fill our memory.
 */
static bool
has_room(const struct room *room, const struct forwarded *call,
    const struct span members[])
{
	const struct party *agent = room->seats[SIDE_AGENT];
	size_t len = 0;

	for (size_t i = 0; i < RESULT_MEMBERS; i++)
		len += members[i].len;
	if (len <= SMALL || call->exchange != NULL)
		return true;
	if (agent != NULL)
		return conn_backlog(agent->conn) <= LIMIT_WAITING;
	return room->parked.len <= LIMIT_WAITING && may_keep(room, len);
}

static void
pass_on(struct room *room, const struct forwarded *call,
    const struct span members[])
{
	const bool success = jsonr_is_true(members[RESULT_SUCCESS]);
	struct span meta[META_MEMBERS];
	enum outcome outcome = OUTCOME_OK;

	jsonr_members(members[RESULT_METADATA], meta_names, meta);
	if (!success)
		outcome = jsonr_is_true(meta[META_BLOCKED]) ? OUTCOME_BLOCKED :
							      OUTCOME_FAILED;
	record(room, call->id, call->tool, outcome, meta);
	if (has_room(room, call, members))
		answer(room, call, members);
	else
		answer_failure(room, call,
		    "the call was run, but its result was dropped: too many earlier results are unread.",
		    false);
}

void
forward_result(struct room *room, const struct span members[])
{
	struct forwarded call = { .tool = TOOL_UNKNOWN };
	autobuf struct buf id = { 0 };
	struct flight *flight;

	if (!jsonr_text(members[RESULT_ID], LIMIT_CALL_ID, &id))
		return;
	call.id = buf_cstr(&id);
	if ((flight = find(room, call.id)) != NULL) {
		call = call_of(flight);
		call.id = buf_cstr(&id);
		land(room, flight);
	} else if (room->strays > 0) {
		room->strays--;
	} else {
		/* The buyer was not sure that we had it. */
		return;
	}
	pass_on(room, &call, members);
}

static void
tell_cancelled(const struct room *room, const struct flight *flight)
{
	const struct span parts[] = { span_of("{\"id\":\""),
		span_of(flight->id), span_of("\"}") };

	party_emit_parts(
	    room->seats[SIDE_BUYER], "mcp:cancel", parts, nitems(parts));
}

void
forward_cancel(struct room *room, const struct mcp_call *call)
{
	struct flight *flight;

	TAILQ_FOREACH (flight, &room->flights, link) {
		if (flight->call == call) {
			flight->exchange = NULL;
			flight->call = NULL;
			flight->cancelled = true;
			tell_cancelled(room, flight);
		}
	}
}

void
forward_buyer_joined(struct room *room)
{
	struct flight *flight, *next;

	for (flight = TAILQ_FIRST(&room->flights); flight != NULL;
	     flight = next) {
		next = TAILQ_NEXT(flight, link);
		if (!flight->cancelled) {
			party_emit(room->seats[SIDE_BUYER], "mcp:call",
			    buf_span(&flight->json));
			continue;
		}
		/* If it never arrived, no result will come. */
		tell_cancelled(room, flight);
		land(room, flight);
		room->strays++;
	}
}

static void
free_parked(struct room *room)
{
	room->front->held -= room->parked.len;
	buf_free(&room->parked);
}

void
forward_agent_joined(struct room *room)
{
	struct cursor in = cursor_over(buf_span(&room->parked));

	while (cursor_more(&in)) {
		const uint32_t epoch = cursor_u32(&in);
		const struct span json = cursor_bytes(&in, room->parked.len);

		if (epoch == room->epoch)
			party_emit(room->seats[SIDE_AGENT], "mcp:result", json);
	}
	free_parked(room);
}

void
forward_end(struct room *room)
{
	struct flight *flight;

	while ((flight = TAILQ_FIRST(&room->flights)) != NULL) {
		const struct forwarded call = call_of(flight);

		answer_failure(room, &call,
		    "the session has ended, and what came of this call is not known.",
		    false);
		land(room, flight);
	}
}

void
forward_free(struct room *room)
{
	while (!TAILQ_EMPTY(&room->flights))
		land(room, TAILQ_FIRST(&room->flights));
	free_parked(room);
	rate_free(&room->rate);
}
