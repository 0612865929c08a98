#include "regress/unit/unit.h"

#include "common/text/json.h"
#include "common/wire/toolresult.h"
#include "regress/unit/quotes.h"

static void
assert_members(enum tool tool, uint32_t flags, const struct answer *answer,
    const char *members)
{
	autobuf struct buf out = { 0 };
	autobuf struct buf expected = { 0 };

	toolresult_put(&out, tool, flags, answer, NULL);
	assert_string_equal(buf_cstr(&out), requote(&expected, members));
}

/* Replace what `text` holds with the text of the first item. */
static const char *
first_text(struct buf *text, enum tool tool, const struct answer *answer)
{
	json_t *result;

	requote(text, "{");
	toolresult_put(text, tool, 0, answer, NULL);
	buf_add_str(text, "}");
	assert_non_null(result = json_loads(buf_cstr(text), 0, NULL));
	text->len = 0;
	buf_add_span(text,
	    json_span(json_object_get(
		json_array_get(json_object_get(result, "content"), 0),
		"text")));
	json_decref(result);
	return buf_cstr(text);
}

static void
assert_text(enum tool tool, const struct answer *answer, const char *json)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf expected = { 0 };

	assert_string_equal(
	    first_text(&text, tool, answer), requote(&expected, json));
}

static void
add(struct buf *entries, enum file_type type, const char *path, uint64_t line)
{
	entry_put(entries,
	    &(struct entry){ .type = type,
		.size = 5,
		.line = line,
		.path = path,
		.data = span_of("\thit") });
}

TEST(a_file_comes_as_text_bytes_or_an_image)
{
	struct answer answer = { .data = span_of("caf\xe9"),
		.encoding = ENC_WINDOWS_1252 };

	assert_members(TOOL_READ_FILE, CALL_IMAGES, &answer,
	    "'content':[{'type':'text','text':'café'}],"
	    "'_meta':{'encoding':'windows-1252'}");
	answer.mime = "image/png";
	assert_members(TOOL_READ_FILE, CALL_IMAGES, &answer,
	    "'content':[{'type':'image','mimeType':'image/png',"
	    "'data':'Y2Fm6Q=='}]");
	assert_members(TOOL_READ_FILE, CALL_IMAGES | CALL_BASE64, &answer,
	    "'content':[{'type':'text','text':'Y2Fm6Q=='}],"
	    "'_meta':{'encoding':'base64'}");
}

TEST(a_note_follows_a_success_only)
{
	struct answer answer = {
		.data = span_of("text"), .note = "more", .truncated = true
	};

	assert_members(TOOL_EDIT_FILE, 0, &answer,
	    "'content':[{'type':'text','text':'text'},"
	    "{'type':'text','text':'more'}],'_meta':{'truncated':true}");
	answer.status = ST_EXCLUDED;
	assert_members(TOOL_READ_FILE, CALL_BASE64, &answer,
	    "'content':[{'type':'text','text':'text'}]");
}

TEST(entries_take_the_shape_of_their_tool)
{
	autobuf struct buf entries = { 0 };
	struct answer answer = { 0 };

	assert_text(TOOL_LIST_DIRECTORY, &answer, "[]");
	add(&entries, FT_FILE, "s/a[", 7);
	add(&entries, FT_SYMLINK, "s/\xff", 8);
	buf_add_str(&entries, "\1 cut short");
	answer.entries = buf_span(&entries);
	assert_text(TOOL_LIST_DIRECTORY, &answer,
	    "[{'name':'a[','type':'file','size':5},"
	    "{'name':'\xef\xbf\xbd','type':'symlink'}]");
	assert_text(TOOL_FIND_FILES, &answer, "['s/a[','s/\xef\xbf\xbd']");
	assert_text(TOOL_SEARCH_FILES, &answer,
	    "[{'file':'s/a[','line':7,'content':'\\thit'},"
	    "{'file':'s/\xef\xbf\xbd','line':8,'content':'\\thit'}]");
}

TEST(a_tree_nests)
{
	autobuf struct buf entries = { 0 };

	add(&entries, FT_DIRECTORY, "s/a", 1);
	add(&entries, FT_DIRECTORY, "s/a/b", 1);
	add(&entries, FT_FILE, "s/a/b/c", 0);
	add(&entries, FT_FILE, "s/orphan/x", 0);
	add(&entries, FT_DIRECTORY, "s/ab", 0);
	add(&entries, FT_DIRECTORY, "s/e", 1);
	assert_text(TOOL_DIRECTORY_TREE,
	    &(struct answer){ .entries = buf_span(&entries) },
	    "[{'name':'a','type':'directory','children':["
	    "{'name':'b','type':'directory','children':["
	    "{'name':'c','type':'file'}]}]},"
	    "{'name':'ab','type':'directory'},"
	    "{'name':'e','type':'directory','children':[]}]");
}

TEST(any_entries_at_all_make_a_tree_that_is_json)
{
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		autobuf struct buf entries = { 0 };
		autobuf struct buf text = { 0 };

		for (int i = 0; i < 30; i++) {
			char path[8] = { 0 };

			for (size_t n = random_below(&seed, 7); n > 0; n--)
				path[n - 1] = "aa/"[random_below(&seed, 3)];
			add(&entries,
			    (enum file_type)(1 + random_below(&seed, 2)), path,
			    random_below(&seed, 3));
		}
		json_auto_t *tree = json_loads(
		    first_text(&text, TOOL_DIRECTORY_TREE,
			&(struct answer){ .entries = buf_span(&entries) }),
		    0, NULL);
		assert_true(json_array_size(tree) > 0);
	}
}

TEST(information_has_a_date_and_for_text_lines)
{
	struct answer answer = { .type = FT_FILE,
		.size = 9,
		.mode = 0644,
		.lines = 2,
		.modified = UINT64_C(4107542400) - 1 };

	assert_text(TOOL_GET_FILE_INFO, &answer,
	    "{'type':'file','size':9,'modified':'2100-02-28T23:59:59Z',"
	    "'mode':'0644','lines':2,'encoding':'utf-8'}");
	answer.encoding = ENC_BINARY;
	answer.modified = UINT64_MAX;
	assert_text(TOOL_GET_FILE_INFO, &answer,
	    "{'type':'file','size':9,'modified':'9999-12-31T23:59:59Z',"
	    "'mode':'0644'}");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_comes_as_text_bytes_or_an_image),
		cmocka_unit_test(a_note_follows_a_success_only),
		cmocka_unit_test(entries_take_the_shape_of_their_tool),
		cmocka_unit_test(a_tree_nests),
		cmocka_unit_test(any_entries_at_all_make_a_tree_that_is_json),
		cmocka_unit_test(information_has_a_date_and_for_text_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
