/* What an agent sends and gets: JSON, MCP, tool calls and their results. */

#include <stdlib.h>
#include <string.h>

#include "common/audit/record.h"
#include "common/wire/mcp_forward.h"
#include "common/wire/toolcall.h"
#include "common/wire/toolresult.h"
#include "regress/fuzz/fuzz.h"

static json_t *
reference_parse(struct span text)
{
	return json_loadb((const char *)text.data, text.len,
	    JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

/* Our parser agrees with jansson's, but where json.h says that it does not. */
static void
fuzz_json(struct cursor *in)
{
	const struct span text = in->rest;
	struct error error;
	json_error_t why;
	autojson json_t *ours = json_parse(text, &error);
	autojson json_t *outline = json_outline(text);
	autojson json_t *theirs = json_loadb((const char *)text.data, text.len,
	    JSON_DECODE_ANY | JSON_ALLOW_NUL, &why);
	autojson json_t *strict = json_parse_strict(text);
	autojson json_t *reference = json_loadb((const char *)text.data,
	    text.len, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, NULL);

	/* jansson passes over a NUL that follows a number. */
	if (memchr(text.data, '\0', text.len) == NULL)
		check(reference != NULL ? json_equal(strict, reference) :
					  strict == NULL);
	if (ours == NULL) {
		check(theirs == NULL || strstr(error.text, "deep") != NULL ||
		    memchr(text.data, '\0', text.len) != NULL);
		return;
	}
	check(outline != NULL && json_typeof(outline) == json_typeof(ours));
	if (theirs != NULL)
		check(json_equal(ours, theirs));
	else
		check(json_error_code(&why) == json_error_numeric_overflow ||
		    text.data[0] == 0xef || /* a BOM */
		    memmem(text.data, text.len, "\\u", 2) != NULL);
}

/* The monitor must never find a violation in what an agent made us send. */
static void
check_call(struct span body)
{
	struct cursor in = cursor_over(body);
	const struct call call = call_get(&in);
	struct cursor edits = cursor_over(call.content);

	check(cursor_end(&in));
	if (call.tool != TOOL_EDIT_FILE)
		return;
	while (cursor_more(&edits))
		edit_get(&edits);
	check(cursor_end(&edits));
}

static void
fuzz_toolcall(struct cursor *in)
{
	struct error error;
	autojson json_t *name = json_string_nocheck(fuzz_string(in));
	autojson json_t *params = json_parse(fuzz_field(in), &error);
	autobuf struct buf body = { 0 };
	struct toolcall toolcall;

	error.text[0] = '\0';
	if (toolcall_decode(&toolcall, name, params, &error)) {
		call_put(&body, &toolcall.call);
		check_call(buf_span(&body));
	} else {
		toolcall_put_bad(&body, &toolcall);
		check(error.text[0] != '\0' && body.data[0] < TOOL_COUNT);
	}
	toolcall_free(&toolcall);
}

/* Whatever the reader found, an agent gets JSON with a first item of text. */
static void
fuzz_result(struct cursor *in)
{
	const enum tool tool = cursor_u8(in) % TOOL_UNKNOWN;
	const uint8_t bits = cursor_u8(in);
	struct answer answer = { .status = bits & 0x80 ? ST_IO : ST_OK,
		.truncated = bits & 0x40,
		.type = FT_FILE,
		.mime = bits & 0x20 ? "image/png" : "" };
	autobuf struct buf entries = { 0 };
	autobuf struct buf out = { 0 };
	autojson json_t *result = NULL;
	const json_t *first;

	answer.encoding = cursor_u8(in) % ENC_COUNT;
	answer.destination = answer.path = fuzz_string(in);
	answer.note = fuzz_string(in);
	answer.data = fuzz_field(in);
	while (cursor_more(in)) {
		const uint8_t kind = cursor_u8(in);
		const struct entry entry = { kind % FT_COUNT, 0644, kind,
			kind / FT_COUNT % 2, fuzz_string(in), answer.data };

		entry_put(&entries, &entry);
	}
	answer.entries = buf_span(&entries);
	buf_add_str(&out, "{");
	toolresult_put(
	    &out, tool, bits & (CALL_BASE64 | CALL_IMAGES), &answer, NULL);
	buf_add_str(&out, "}");
	result = reference_parse(buf_span(&out));
	first = json_array_get(json_object_get(result, "content"), 0);
	check(json_is_string(json_object_get(first, "text")) ||
	    ((bits & CALL_IMAGES) && json_object_get(first, "data") != NULL));
}

static void
check_response(const json_t *response)
{
	check(strcmp(record_get_word(response, "jsonrpc"), "2.0") == 0);
	check((json_object_get(response, "result") != NULL) +
		(json_object_get(response, "error") != NULL) +
		(json_object_get(response, "method") != NULL) ==
	    1);
}

static void
check_lines(struct span lines)
{
	struct cursor in = cursor_over(lines);

	while (cursor_more(&in)) {
		const uint8_t *end = memchr(in.rest.data, '\n', in.rest.len);
		autojson json_t *value = NULL;
		struct error error;
		struct span line;

		check(end != NULL);
		line = cursor_raw(&in, (size_t)(end - in.rest.data) + 1);
		value = json_parse(line, &error);
		check(utf8_valid(line));
		if (json_array_size(value) == 0)
			check_response(value);
		for (size_t i = 0; i < json_array_size(value); i++)
			check_response(json_array_get(value, i));
	}
}

/* A field is a message; an empty one has the oldest call answered. */
static void
fuzz_conversation(struct cursor *in)
{
	const struct answer answer = { .path = "a", .note = "", .mime = "" };
	struct mcp_call *call;
	struct mcp mcp;

	mcp_init(&mcp, "/project", cursor_u8(in) == 'w');
	while (cursor_more(in)) {
		const struct span message = fuzz_field(in);

		if (message.len > 0) {
			mcp_receive(&mcp, message);
		} else if ((call = TAILQ_FIRST(&mcp.calls)) != NULL) {
			if (call->type == MSG_CALL)
				check_call(buf_span(&call->body));
			mcp_progress(&mcp, call);
			mcp_finish(&mcp, call, &answer);
		}
	}
	while ((call = TAILQ_FIRST(&mcp.calls)) != NULL)
		mcp_finish(&mcp, call, NULL);
	check(mcp.out.batched == 0);
	check_lines(buf_span(&mcp.out.lines));
	mcp_free(&mcp);
}

/* Fields take turns: a client's message, and a line from a session. */
static void
fuzz_forwarding(struct cursor *in)
{
	struct greeting greeting = { 0 };
	autobuf struct buf sent = { 0 };
	struct mcp_call *call;
	struct mcp mcp;

	mcp_init(&mcp, "/project", false);
	mcp.follows = mcp.forwards = true;
	while (cursor_more(in)) {
		const struct span message = fuzz_field(in);
		const struct span line = fuzz_field(in);

		mcp_receive(&mcp, message);
		mcp_keep_requests(&mcp, message, SIZE_MAX);
		mcp_take_greeting(&mcp, line, &greeting);
		check_lines(buf_span(&mcp.out.lines));
		mcp_take_response(&mcp, line);

		/* What a session says is passed on unchecked. */
		mcp.out.lines.len = 0;
	}
	mcp_put_settings(&sent, &mcp);
	while ((call = TAILQ_FIRST(&mcp.calls)) != NULL) {
		struct error error;
		autojson json_t *request =
		    json_parse(buf_span(&call->request), &error);
		autobuf struct buf id = { 0 };

		/* The text that is kept is this call's, and no other's. */
		rpc_put_id(&id, json_object_get(request, "id"));
		check(request == NULL ?
			call->reply.batch == NULL :
			span_equal(buf_span(&id), buf_span(&call->reply.id)));
		mcp_put_cancellation(&sent, call);
		mcp_finish_lost(&mcp, call);
	}
	check(mcp.out.batched == 0);
	check_lines(buf_span(&sent));
	mcp_free(&mcp);
	free(greeting.project);
	free(greeting.refusal);
}

const struct fuzz_case fuzz_cases[] = {
	{ 'c', fuzz_toolcall },
	{ 'f', fuzz_forwarding },
	{ 'j', fuzz_json },
	{ 'm', fuzz_conversation },
	{ 'r', fuzz_result },
	{ 0 },
};
