#include "regress/unit/unit.h"

#include <string.h>
#include <time.h>

#include "common/base/timestamp.h"
#include "common/txn/log_changes.h"

static json_t *
parse(const struct buf *members)
{
	autobuf struct buf line = { 0 };

	buf_add_str(&line, "{\"seq\":0");
	buf_add_span(&line, buf_span(members));
	buf_add_str(&line, "}");
	assert_null(memchr(line.data, '\n', line.len));
	return record_parse(buf_span(&line));
}

TEST(any_bytes_come_back_whole)
{
	uint64_t seed = 2;

	for (int round = 0; round < 5000; round++) {
		const size_t len = random_below(&seed, 6);
		autobuf struct buf members = { 0 };
		autobuf struct buf bytes = { 0 };
		autobuf struct buf back = { 0 };
		autojson json_t *entry = NULL;

		while (bytes.len < len)
			buf_put_u8(&bytes,
			    (uint8_t)random_below(
				&seed, round % 2 ? 256 : 128));
		record_span(&members, "path", buf_span(&bytes));
		entry = parse(&members);
		assert_true(
		    record_decode(json_object_get(entry, "path"), &back));
		assert_true(span_equal(buf_span(&bytes), buf_span(&back)));
	}
}

TEST(no_number_makes_an_entry_unreadable)
{
	autobuf struct buf members = { 0 };
	autojson json_t *entry = NULL;

	record_number(&members, "offset", UINT64_MAX);
	record_score(&members, "low", 5);
	record_score(&members, "high", 100);
	assert_string_equal(buf_cstr(&members),
	    ",\"offset\":9007199254740991,\"low\":0.05,\"high\":1");
	entry = parse(&members);
	assert_int_equal(record_get_number(entry, "offset"), 9007199254740991);
}

TEST(changes_come_back_whole)
{
	struct change move = { (char *)"caf\xe9", (char *)"a\nb", { FT_ABSENT },
		{ FT_FILE, 04755, digest_of(span_of("x")) } };
	autobuf struct buf members = { 0 };
	autojson json_t *entry = NULL;
	struct changes back = { 0 };

	record_changes(&members, &(struct changes){ &move, 1, 1 });
	entry = parse(&members);
	assert_true(record_get_changes(entry, &back));
	assert_int_equal(back.count, 1);
	assert_string_equal(back.items[0].path, move.path);
	assert_string_equal(back.items[0].from, move.from);
	assert_true(state_equal(&back.items[0].before, &move.before));
	assert_true(state_equal(&back.items[0].after, &move.after));
	changes_free(&back);
}

TEST(malformed_or_escaping_changes_end_a_trail)
{
#define CHANGE(path, after) \
	"[{" path ",\"before\":{\"type\":\"absent\"},\"after\":{" after "}}]"
#define DIRECTORY "\"type\":\"directory\",\"mode\":\"0755\""
	static const char *const cases[] = {
		CHANGE("\"path\":\"good\"", DIRECTORY),
		"7",
		"[7]",
		CHANGE("\"path\":\"../a\"", DIRECTORY),
		CHANGE("\"path\":\"/a\"", DIRECTORY),
		CHANGE("\"path\":\".\"", DIRECTORY),
		CHANGE("\"path\":{\"base64\":\"YQBi\"}", DIRECTORY),
		CHANGE("\"path\":\"a\",\"from\":\"../b\"", DIRECTORY),
		CHANGE("\"path\":\"a\",\"from\":7", DIRECTORY),
		CHANGE("\"path\":\"a\"", "\"type\":\"door\""),
		CHANGE("\"path\":\"a\"",
		    "\"type\":\"directory\",\"mode\":\"0758\""),
		CHANGE("\"path\":\"a\"", "\"type\":\"file\",\"mode\":\"0644\""),
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		autobuf struct buf members = { 0 };
		autojson json_t *entry = NULL;
		struct log_changes logged = { 0 };

		buf_printf(&members, ",\"operation\":\"write\",\"changes\":%s",
		    cases[i]);
		entry = parse(&members);
		assert_non_null(entry);
		assert_int_equal(log_changes_visit(&logged, entry), i == 0);
		assert_int_equal(logged.effect.paths.count, i == 0);
		log_changes_free(&logged);
	}
}

TEST(timestamps_agree_with_the_c_library)
{
	static const char *const bad[] = { "", "2026-02-29T00:00:00.000Z",
		"2026-13-01T00:00:00.000Z", "2026-01-00T00:00:00.000Z",
		"2026-01-01T24:00:00.000Z", "2026-01-01 00:00:00.000Z",
		"1969-12-31T23:59:59.000Z", "1970-00-00T00:00:00.000Z",
		"2026-01-01T00:00:00Z" };
	const size_t days = sizeof(time_t) > 4 ? 200000 : 24000;
	uint64_t seed = 3, back;

	for (int round = 0; round < 20000; round++) {
		const time_t time = (time_t)random_below(&seed, days) * 86400 +
		    (time_t)random_below(&seed, 86400);
		const uint64_t microseconds = (uint64_t)time * 1000000 + 7000;
		char expected[64];
		struct tm tm;

		strftime(expected, sizeof(expected), "%Y-%m-%dT%H:%M:%S.007Z",
		    gmtime_r(&time, &tm));
		assert_string_equal(
		    timestamp_format(microseconds).text, expected);
		assert_true(timestamp_parse(expected, &back));
		assert_int_equal(back, microseconds);
	}
	for (size_t i = 0; i < nitems(bad); i++)
		assert_false(timestamp_parse(bad[i], &back));
}

TEST(values_are_bounded_before_parsing)
{
	static const struct {
		const char *value;
		size_t count;
		bool taken;
	} cases[] = {
		{ "{}", 1000, false },
		{ "[]", 1000, false },
		{ "0", 500000, false },
		{ "\"\\\\\",{}", 1000, false },
		{ "\"\\\"{{{{,:\"", 100000, true },
		{ "{\"base64\":\"/w==\"}", 100000, true },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		autobuf struct buf members = { 0 };
		autojson json_t *entry = NULL;

		buf_add_str(&members, ",\"a\":[0");
		for (size_t n = 0; n < cases[i].count; n++)
			buf_printf(&members, ",%s", cases[i].value);
		buf_add_str(&members, "]");
		entry = parse(&members);
		assert_int_equal(entry != NULL, cases[i].taken);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_come_back_whole),
		cmocka_unit_test(no_number_makes_an_entry_unreadable),
		cmocka_unit_test(changes_come_back_whole),
		cmocka_unit_test(malformed_or_escaping_changes_end_a_trail),
		cmocka_unit_test(timestamps_agree_with_the_c_library),
		cmocka_unit_test(values_are_bounded_before_parsing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
