#include "regress/unit/unit.h"

#include <string.h>

#include "common/text/json.h"
#include "common/wire/mcp.h"
#include "regress/unit/quotes.h"

#define RPC "{'jsonrpc':'2.0',"
#define INITIALIZE(version) \
	RPC "'id':0,'method':'initialize','params':{'protocolVersion':'" version \
	    "','clientInfo':{'name':'unit'}}}"
#define READ(id) \
	RPC "'id':" id ",'method':'tools/call','params':{'name':'read_file'," \
	    "'arguments':{'path':'a'},'_meta':{'progressToken':'p'}}}"
#define DELETE \
	RPC "'id':1,'method':'tools/call','params':{'name':'delete_file'," \
	    "'arguments':{'path':'a'}}}"
#define STATELESS(method, version) \
	RPC "'id':1,'method':'" method "','params':{'_meta':{" \
	    "'io.modelcontextprotocol/protocolVersion':'" version "'," \
	    "'io.modelcontextprotocol/clientCapabilities':{}}}}"

static struct mcp mcp;

static int
start(void **state)
{
	(void)state;
	mcp_init(&mcp, "/p", true);
	return 0;
}

static int
stop(void **state)
{
	(void)state;
	mcp_free(&mcp);
	return 0;
}

static void
say(const char *message)
{
	autobuf struct buf text = { 0 };

	mcp.out.lines.len = 0;
	mcp_receive(&mcp, span_of(requote(&text, message)));
}

static void
finish(struct mcp_call *call, struct span text)
{
	mcp.out.lines.len = 0;
	mcp_finish(&mcp, call, &(struct answer){ .data = text });
}

/* Does the output, which must be one line of JSON, have `part` in it? */
static bool
heard(const char *part)
{
	const char *line = buf_cstr(&mcp.out.lines);
	autobuf struct buf wanted = { 0 };
	struct error error;
	json_auto_t *message = json_parse(buf_span(&mcp.out.lines), &error);

	assert_non_null(message);
	assert_ptr_equal(strchr(line, '\n'), line + mcp.out.lines.len - 1);
	return strstr(line, requote(&wanted, part)) != NULL;
}

TEST(each_message_draws_its_answer)
{
	/* clang-format off */
	static const char *const cases[][2] = {
		{ "{", "'id':null,'error':{'code':-32700" },
		{ "7", "'id':null,'error':{'code':-32600" },
		{ "[" READ("1") "]", "only revision 2025-03-26 has batches" },
		{ "{'id':1,'method':'ping'}", "'id':1,'error':{'code':-32600" },
		{ RPC "'id':1,'method':7}", "'id':1,'error':{'code':-32600" },
		{ RPC "'id':null,'method':'ping'}", "'code':-32600" },
		{ RPC "'id':{},'method':'ping'}", "'id':null,'error':{'code':-32600" },
		{ RPC "'id':1,'method':'ping\\u0000'}", "'code':-32601" },
		{ RPC "'id':1,'method':'ping','params':3}", "'code':-32602" },
		{ RPC "'id':1,'method':'ping','params':{'a':[,]}}", "'id':1,'error':{'code':-32700" },
		{ RPC "'id':'a\\n','method':'ping'}", "'id':'a\\n','result':{}}" },
		{ RPC "'id':9007199254740993,'method':'ping'}", "'id':9007199254740993," },
		{ RPC "'id':1,'method':'initialize'}", "'code':-32602" },
		{ RPC "'id':1,'method':'server/discover'}", "'code':-32602" },
		{ INITIALIZE("2024-11-05"), "'protocolVersion':'2024-11-05'" },
		{ INITIALIZE("2025-06-18"), "'protocolVersion':'2025-06-18'" },
		{ INITIALIZE("2026-07-28"), "'protocolVersion':'2025-11-25'" },
		{ INITIALIZE("soon"), "'protocolVersion':'2025-11-25'" },
		{ "{", "{'jsonrpc':'2.0','error':" },
		{ STATELESS("server/discover", "2026-07-28"), "'supportedVersions':['2026-07-28','2025-11-25'," },
		{ STATELESS("tools/list", "2026-07-28"), "'resultType':'complete','tools':[" },
		{ STATELESS("tools/list", "2026-07-28"), "'ttlMs':0,'cacheScope':'private'" },
		{ STATELESS("tools/list", "2099-01-01"), "'code':-32022" },
		{ STATELESS("tools/call", "2099-01-01"), "'data':{'requested':'2099-01-01','supported':['2026" },
		{ RPC "'id':1,'method':'tools/list','params':{'_meta':{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}}}", "'code':-32602" },
	};
	/* clang-format on */

	for (size_t i = 0; i < nitems(cases); i++) {
		say(cases[i][0]);
		if (!heard(cases[i][1]))
			fail_msg("%s drew %s", cases[i][0],
			    buf_cstr(&mcp.out.lines));
	}
	assert_true(TAILQ_EMPTY(&mcp.calls));
}

TEST(notifications_and_responses_draw_nothing)
{
	static const char *const cases[] = {
		RPC "'method':'notifications/initialized'}",
		RPC "'method':'notifications/cancelled','params':7}",
		RPC "'method':'tools/call','params':{'name':'list_directory'}}",
		RPC "'id':1,'result':{}}",
		RPC "'id':null,'error':{'code':1}}",
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		say(cases[i]);
		assert_int_equal(mcp.out.lines.len, 0);
		assert_true(TAILQ_EMPTY(&mcp.calls));
	}
}

TEST(a_bad_call_is_answered_only_after_the_monitor)
{
	/* clang-format off */
	static const char *const cases[][2] = {
		{ RPC "'id':1,'method':'tools/call','params':{'name':'rm'}}", "'isError':true" },
		{ RPC "'id':1,'method':'tools/call','params':7}", "'code':-32602" },
		{ RPC "'id':1,'method':'tools/call','params':{'name':'list_directory','arguments':[]}}", "'code':-32602" },
		{ RPC "'id':1,'method':'tools/call','params':{'name':'list_directory','arguments':{,}}}", "'code':-32700" },
	};
	/* clang-format on */

	for (size_t i = 0; i < nitems(cases); i++) {
		say(cases[i][0]);
		assert_int_equal(mcp.out.lines.len, 0);
		assert_int_equal(TAILQ_FIRST(&mcp.calls)->type, MSG_BAD_CALL);
		finish(TAILQ_FIRST(&mcp.calls), span_of("the monitor's"));
		assert_true(heard(cases[i][1]));
		assert_false(heard("monitor"));
	}
}

TEST(a_cancelled_call_is_heard_of_no_more)
{
	struct mcp_call *number, *string;

	say(READ("1"));
	say(READ("'1'"));
	number = TAILQ_FIRST(&mcp.calls);
	string = TAILQ_NEXT(number, link);
	say(RPC "'method':'notifications/cancelled','params':{'requestId':1}}");
	mcp_progress(&mcp, number);
	assert_int_equal(mcp.out.lines.len, 0);
	mcp_progress(&mcp, string);
	assert_true(heard("'progressToken':'p','progress':1,"));
	finish(number, span_of("text"));
	assert_int_equal(mcp.out.lines.len, 0);
	finish(string, span_of("text"));
	assert_true(heard("'id':'1','result':{'content'"));
}

TEST(a_client_can_give_up_writing)
{
	say(RPC "'id':1,'method':'tools/list'}");
	assert_true(heard("'name':'delete_file'"));
	say(RPC "'method':'notifications/jailbox/readonly'}");
	say(INITIALIZE("2025-06-18"));
	assert_true(heard("read-only"));
	say(RPC "'id':1,'method':'tools/list'}");
	assert_false(heard("'name':'delete_file'"));
	say(DELETE);
	assert_int_equal(TAILQ_FIRST(&mcp.calls)->type, MSG_BAD_CALL);
	finish(TAILQ_FIRST(&mcp.calls), span_of(""));
	assert_true(heard("blocked: the session is read-only"));
}

TEST(a_batch_is_answered_in_one_bounded_piece)
{
	autobuf struct buf large = { 0 };

	say(INITIALIZE("2025-03-26"));
	assert_string_equal(mcp.name, "unit");
	say("[]");
	assert_true(heard("'code':-32600"));
	say("[" RPC "'method':'notifications/initialized'}]");
	assert_int_equal(mcp.out.lines.len, 0);

	say("[" READ("1") ",7," READ("2") "]");
	assert_int_equal(mcp.out.lines.len, 0);
	memset(buf_reserve(&large, MIB(6)), '\1', MIB(6));
	finish(TAILQ_FIRST(&mcp.calls), SPAN(large.data, MIB(6)));
	assert_int_equal(mcp.out.lines.len, 0);
	finish(TAILQ_FIRST(&mcp.calls), span_of("text"));
	assert_true(heard("[" RPC "'id':null,'error':"));
	assert_non_null(
	    strstr(buf_cstr(&mcp.out.lines) + mcp.out.lines.len - 200,
		"the batch has no room"));
	assert_int_equal(mcp.out.batched, 0);

	/* Left for stop() to free. */
	say("[" READ("1") ",7]");
}

#define with_client(test) cmocka_unit_test_setup_teardown(test, start, stop)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		with_client(each_message_draws_its_answer),
		with_client(notifications_and_responses_draw_nothing),
		with_client(a_bad_call_is_answered_only_after_the_monitor),
		with_client(a_cancelled_call_is_heard_of_no_more),
		with_client(a_client_can_give_up_writing),
		with_client(a_batch_is_answered_in_one_bounded_piece),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
