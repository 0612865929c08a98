#include "regress/unit/scratch.h"

#include <sys/resource.h>

#include <signal.h>
#include <string.h>

#include "common/txn/store.h"

static bool
save(struct scratch *s, struct store *store, const char *text)
{
	struct change change = { .path = (char *)"a",
		.after = {
		    FT_FILE, 0644, digest_of(span_of(text)), span_of(text) } };

	return store_save(store, &(struct changes){ &change, 1, 1 }, &s->error);
}

/* Open the store, save `text` and close it again. */
static void
visit(struct scratch *s, const char *text)
{
	struct store *store = store_open(&s->dir, true, &s->error);

	assert_non_null(store);
	assert_true(save(s, store, text));
	store_close(store);
}

static bool
holds(struct scratch *s, const char *text)
{
	struct store *store = store_open(&s->dir, false, &s->error);
	const struct digest hash = digest_of(span_of(text));
	autobuf struct buf content = { 0 };
	bool found;

	assert_non_null(store);
	found = store_load(store, &hash, &content, &s->error);
	if (found)
		assert_string_equal(buf_cstr(&content), text);
	store_close(store);
	return found;
}

TEST(a_content_is_saved_once)
{
	autobuf struct buf once = { 0 };
	autobuf struct buf twice = { 0 };
	struct scratch s;

	scratch_open(&s);
	assert_null(store_open(&s.dir, false, &s.error));
	visit(&s, "");
	visit(&s, "one");
	scratch_read(&s, CONTENTS_NAME, &once);
	visit(&s, "one");
	scratch_read(&s, CONTENTS_NAME, &twice);
	assert_int_equal(once.len, twice.len);
	assert_true(holds(&s, "") && holds(&s, "one"));
	assert_false(holds(&s, "two"));
	scratch_close(&s);
}

TEST(a_crash_at_any_byte_loses_only_the_torn_record)
{
	autobuf struct buf whole = { 0 };
	struct scratch s;
	size_t first;

	scratch_open(&s);
	visit(&s, "first");
	scratch_read(&s, CONTENTS_NAME, &whole);
	first = whole.len;
	visit(&s, "second");
	scratch_read(&s, CONTENTS_NAME, &whole);
	for (size_t len = 0; len < whole.len; len++) {
		scratch_write(&s, CONTENTS_NAME, SPAN(whole.data, len));
		visit(&s, "third");
		assert_int_equal(holds(&s, "first"), len >= first);
		assert_false(holds(&s, "second"));
		assert_true(holds(&s, "third"));
	}

	/* Some file systems keep the length and lose the data. */
	memset(whole.data + first, 0, whole.len - first);
	scratch_write(&s, CONTENTS_NAME, buf_span(&whole));
	visit(&s, "second");
	assert_true(holds(&s, "first") && holds(&s, "second"));
	scratch_close(&s);
}

TEST(damage_is_reported_and_never_built_on)
{
	autobuf struct buf file = { 0 };
	struct scratch s;

	scratch_open(&s);
	visit(&s, "precious");
	scratch_read(&s, CONTENTS_NAME, &file);
	file.data[file.len - 1] ^= 1;
	scratch_write(&s, CONTENTS_NAME, buf_span(&file));
	assert_false(holds(&s, "precious"));
	assert_non_null(strstr(s.error.text, "damaged"));
	visit(&s, "precious");
	assert_true(holds(&s, "precious"));

	file.data[strlen("jailbox-contents 1\n") + 1] ^= 1;
	scratch_write(&s, CONTENTS_NAME, buf_span(&file));
	assert_null(store_open(&s.dir, true, &s.error));
	assert_non_null(strstr(s.error.text, "damaged"));

	scratch_write(&s, CONTENTS_NAME, span_of("jailbox-contents 2\n"));
	assert_null(store_open(&s.dir, true, &s.error));
	assert_non_null(strstr(s.error.text, "version 1"));
	scratch_close(&s);
}

TEST(a_failed_save_loses_nothing)
{
	struct change wrong = { .path = (char *)"a",
		.before = { FT_FILE, 0644 } };
	struct rlimit limit;
	struct store *store;
	struct scratch s;
	bool saved;

	scratch_open(&s);
	store = store_open(&s.dir, true, &s.error);
	assert_true(save(&s, store, "kept"));
	assert_false(
	    store_save(store, &(struct changes){ &wrong, 1, 1 }, &s.error));

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 110, limit.rlim_max });
	saved = save(&s, store, "more than there is room for");
	setrlimit(RLIMIT_FSIZE, &limit);
	assert_false(saved);
	assert_true(save(&s, store, "later"));
	store_close(store);
	assert_true(holds(&s, "kept") && holds(&s, "later"));
	scratch_close(&s);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_content_is_saved_once),
		cmocka_unit_test(
		    a_crash_at_any_byte_loses_only_the_torn_record),
		cmocka_unit_test(damage_is_reported_and_never_built_on),
		cmocka_unit_test(a_failed_save_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
