#include "regress/unit/unit.h"

#include <string.h>

#include "common/base/limits.h"
#include "common/wire/toolcall.h"
#include "regress/unit/quotes.h"

/* The last call decoded, and what it borrows from. */
static struct toolcall decoded;
static json_t *params;
static struct error error;

static int
forget(void **state)
{
	(void)state;
	toolcall_free(&decoded);
	json_decref(params);
	params = NULL;
	return 0;
}

static bool
decode(const char *tool, const char *text)
{
	json_auto_t *name = json_string(tool);
	autobuf struct buf json = { 0 };

	forget(NULL);
	params = json_parse(span_of(requote(&json, text)), &error);
	assert_non_null(params);
	return toolcall_decode(&decoded, name, params, &error);
}

/* Decode `before`, then `unit` many times, then `after`. */
static bool
decode_long(const char *tool, const char *before, const char *unit,
    size_t times, const char *after)
{
	autobuf struct buf text = { 0 };

	buf_add_str(&text, before);
	while (times-- > 0)
		buf_add_str(&text, unit);
	buf_add_str(&text, after);
	return decode(tool, buf_cstr(&text));
}

TEST(parameters_reach_their_fields)
{
	assert_true(decode("search_files",
	    "{'pattern':'a+','path':'src','glob':'*.c','literal':'TRUE',"
	    "'ignoreCase':false,'includeIgnored':true,'maxResults':'25'}"));
	assert_string_equal(decoded.call.pattern, "a+");
	assert_string_equal(decoded.call.path, "src");
	assert_string_equal(decoded.call.glob, "*.c");
	assert_int_equal(
	    decoded.call.flags, CALL_LITERAL | CALL_INCLUDE_IGNORED);
	assert_int_equal(decoded.call.limit, 25);

	assert_true(decode("move_file", "{'source':'a','destination':'b'}"));
	assert_string_equal(decoded.call.path, "a");
	assert_string_equal(decoded.call.destination, "b");

	assert_true(
	    decode("read_file", "{'path':'a','offset':3.0,'limit':1e30}"));
	assert_int_equal(decoded.call.offset, 3);
	assert_true(decoded.call.limit == UINT64_C(1) << 53);

	assert_true(decode(
	    "write_file", "{'path':'a','content':'AP8=','encoding':'base64'}"));
	assert_true(span_equal(decoded.call.content, SPAN("\0\xff", 2)));
	assert_int_equal(decoded.call.flags, CALL_BASE64);
}

TEST(what_says_nothing_is_left_out)
{
	assert_true(decode("read_file",
	    "{'path':'a','offset':null,'limit':'','encoding':'UTF-8',"
	    "'traceId':'t','_meta':{},'tail':null}"));
	assert_int_equal(decoded.call.offset + decoded.call.limit, 0);
	assert_int_equal(decoded.call.flags, 0);
	assert_true(decode("list_directory", "null"));
	assert_string_equal(decoded.call.path, "");
	assert_true(decode("write_file", "{'path':'a','content':''}"));
}

TEST(edits_come_as_an_array_or_as_its_text)
{
	static const char *const forms[] = {
		"{'path':'a','edits':[{'oldText':'x','newText':'',"
		"'replaceAll':'true'}]}",
		"{'path':'a','edits':'[{\\'oldText\\':\\'x\\',"
		"\\'newText\\':\\'\\',\\'replaceAll\\':true}]'}",
	};

	for (size_t i = 0; i < nitems(forms); i++) {
		struct cursor in;
		struct edit edit;

		assert_true(decode("edit_file", forms[i]));
		in = cursor_over(decoded.call.content);
		edit = edit_get(&in);
		assert_true(cursor_end(&in));
		assert_true(span_equal(edit.old_text, span_of("x")));
		assert_int_equal(edit.new_text.len, 0);
		assert_true(edit.replace_all);
	}
}

TEST(errors_name_the_parameter_and_the_fix)
{
	/* clang-format off */
	static const char *const cases[][3] = {
		{ "rm", "{}", "unknown tool 'rm'. The tools are: read_file, " },
		{ "unknown", "{}", "unknown tool" },
		{ "read_file", "[]", "must be a JSON object" },
		{ "read_file", "{}", "'path' is missing. read_file takes: path, offset (optional)" },
		{ "read_file", "{'path':7}", "'path' must be a string" },
		{ "read_file", "{'path':'a\\u0000b'}", "blocked: not a usable path: 'path' has a NUL" },
		{ "read_file", "{'path':'a','limit':0}", "'limit' must be a whole number from 1" },
		{ "read_file", "{'path':'a','limit':1.5}", "'limit' must be a whole" },
		{ "read_file", "{'path':'a','offset':-1}", "'offset' must be a whole" },
		{ "read_file", "{'path':'a','offset':'1.2.3'}", "'offset' must be a whole" },
		{ "read_file", "{'path':'a','offset':true}", "'offset' must be a whole" },
		{ "read_file", "{'path':'a','encoding':'latin1'}", "'encoding' must be 'base64'" },
		{ "read_file", "{'path':'a','tail':5}", "'tail' is not a parameter" },
		{ "read_file", "{'path':'a','ofset':5}", "'ofset' is not a parameter" },
		{ "list_directory", "{'paht':'a'}", "'paht' is not a parameter" },
		{ "search_files", "{'pattern':''}", "'pattern' must not be empty" },
		{ "search_files", "{'pattern':'\\u0000'}", "'pattern' must not have a NUL" },
		{ "search_files", "{'pattern':'a','literal':'yes'}", "'literal' must be true or false" },
		{ "search_files", "{'pattern':'a','case_sensitive':false}", "ignoreCase (optional)" },
		{ "write_file", "{'path':'a','content':null}", "'content' is missing" },
		{ "write_file", "{'path':'a','content':{}}", "'content' must be a string" },
		{ "write_file", "{'path':'a','content':'\\ud83d'}", "half of a surrogate pair" },
		{ "write_file", "{'path':'a','content':'','append':true}", "'append' is not a parameter" },
		{ "write_file", "{'path':'a','content':'a b!','encoding':'base64'}", "'content' is not base64" },
		{ "edit_file", "{'path':'a','edits':[],'dry_run':true}", "dryRun (optional)" },
		{ "edit_file", "{'path':'a','edits':[]}", "'edits' must be an array of one or more" },
		{ "edit_file", "{'path':'a','edits':'[{'}", "'edits' is a string that is not JSON" },
		{ "edit_file", "{'path':'a','edits':['x']}", "'edits' must hold objects" },
		{ "edit_file", "{'path':'a','edits':[{'oldText':'','newText':''}]}", "'oldText' in edit 1 is empty" },
		{ "edit_file", "{'path':'a','edits':[{'oldText':'a','newText':''},{'oldText':'b'}]}", "'newText' in edit 2 is missing" },
		{ "edit_file", "{'path':'a','edits':[{'old_string':'a'}]}", "An edit takes: oldText, newText" },
	};
	/* clang-format on */
	autobuf struct buf expected = { 0 };

	for (size_t i = 0; i < nitems(cases); i++) {
		if (decode(cases[i][0], cases[i][1]))
			fail_msg("%s was accepted", cases[i][1]);
		if (strstr(error.text, requote(&expected, cases[i][2])) == NULL)
			fail_msg("%s drew: %s", cases[i][1], error.text);
	}
}

TEST(limits_are_exact)
{
	static const struct {
		const char *tool, *before, *unit;
		size_t most;
		const char *after;
	} cases[] = {
		{ "read_file", "{'path':'", "a", LIMIT_PATH, "'}" },
		{ "find_files", "{'glob':'", "a", LIMIT_PATTERN, "'}" },
		{ "write_file", "{'path':'a','content':'", "0123456789abcdef",
		    LIMIT_FILE / 16, "'}" },
		{ "edit_file", "{'path':'a','edits':[",
		    "{'oldText':'a','newText':'b'},", LIMIT_EDITS - 1,
		    "{'oldText':'a','newText':'b'}]}" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		assert_true(decode_long(cases[i].tool, cases[i].before,
		    cases[i].unit, cases[i].most, cases[i].after));
		assert_false(decode_long(cases[i].tool, cases[i].before,
		    cases[i].unit, cases[i].most + 1, cases[i].after));
	}
	assert_false(decode_long("edit_file",
	    "{'path':'a','edits':[{'oldText':'a','newText':'",
	    "0123456789abcdef", LIMIT_EDIT_BYTES / 16, "'}]}"));
}

TEST(a_bad_call_keeps_its_path_for_the_log)
{
	assert_false(decode("move_file", "{'source':'a\\u0000b'}"));
	assert_int_equal(decoded.call.tool, TOOL_MOVE_FILE);
	assert_true(span_equal(decoded.path, SPAN("a\0b", 3)));
	assert_false(decode_long("rm", "{'path':'", "a", 100000, "'}"));
	assert_int_equal(decoded.call.tool, TOOL_UNKNOWN);
	assert_int_equal(decoded.path.len, LIMIT_PATH);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parameters_reach_their_fields),
		cmocka_unit_test(what_says_nothing_is_left_out),
		cmocka_unit_test(edits_come_as_an_array_or_as_its_text),
		cmocka_unit_test(errors_name_the_parameter_and_the_fix),
		cmocka_unit_test(limits_are_exact),
		cmocka_unit_test(a_bad_call_keeps_its_path_for_the_log),
	};

	return cmocka_run_group_tests(tests, NULL, forget);
}
