#include "regress/unit/scratch.h"

#include <sys/resource.h>

#include <signal.h>
#include <string.h>

#include "common/txn/store.h"

static bool
save_span(struct scratch *s, struct store *store, struct span content)
{
	const struct digest hash = digest_of(content);

	return store_has(store, &hash) ||
	    store_save(store, content, &hash, &s->error);
}

static bool
save(struct scratch *s, struct store *store, const char *text)
{
	return save_span(s, store, span_of(text));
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

	scratch_write(&s, CONTENTS_NAME, span_of("jailbox-contents 3\n"));
	assert_null(store_open(&s.dir, true, &s.error));
	assert_non_null(strstr(s.error.text, "version 1"));
	scratch_close(&s);
}

TEST(a_failed_save_loses_nothing)
{
	struct rlimit limit;
	struct store *store;
	struct scratch s;
	bool saved;

	scratch_open(&s);
	store = store_open(&s.dir, true, &s.error);
	assert_true(save(&s, store, "kept"));
	assert_false(store_save(
	    store, span_of("forged"), &(struct digest){ 0 }, &s.error));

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

TEST(version_1_is_read_and_added_to)
{
	autobuf struct buf file = { 0 };
	struct scratch s;

	scratch_open(&s);
	visit(&s, "old");
	scratch_read(&s, CONTENTS_NAME, &file);
	file.data[strlen("jailbox-contents ")] = '1';
	scratch_write(&s, CONTENTS_NAME, buf_span(&file));
	assert_true(holds(&s, "old"));
	visit(&s, "new");
	assert_true(holds(&s, "old") && holds(&s, "new"));
	scratch_read(&s, CONTENTS_NAME, &file);
	assert_memory_equal(file.data, "jailbox-contents 2\n", 19);
	scratch_close(&s);
}

/* Insert or delete a few bytes at each of three places. */
static void
edit(struct buf *text, uint64_t *seed)
{
	for (int n = 0; n < 3; n++) {
		const size_t at = random_below(seed, text->len - 64);
		const size_t from = at + random_below(seed, 32),
			     to = at + random_below(seed, 32);

		buf_reserve(text, 32);
		memmove(text->data + to, text->data + from, text->len - from);
		text->len = text->len - from + to;
		text->data[at] = '#';
	}
}

TEST(small_edits_of_a_large_content_take_little_room)
{
	for (uint64_t seed = 1, kind = 0; kind < 2; kind++) {
		autobuf struct buf text = { 0 }, loaded = { 0 };
		struct digest versions[10];
		struct store *store;
		struct scratch s;

		/* Text that never repeats, and text that does nothing else. */
		for (size_t line = 0; text.len < MIB(3); line++)
			buf_printf(&text, "line %zu\n", kind == 0 ? line : 0);
		scratch_open(&s);
		store = store_open(&s.dir, true, &s.error);
		for (size_t i = 0; i < nitems(versions); i++) {
			edit(&text, &seed);
			versions[i] = digest_of(buf_span(&text));
			assert_true(save_span(&s, store, buf_span(&text)));
		}
		assert_in_range(lseek(store_fd(store), 0, SEEK_END), 1, MIB(5));
		store_close(store);
		store = store_open(&s.dir, false, &s.error);
		for (size_t i = 0; i < nitems(versions); i++)
			assert_true(
			    store_load(store, &versions[i], &loaded, &s.error));
		assert_true(span_equal(buf_span(&loaded), buf_span(&text)));
		store_close(store);
		scratch_close(&s);
	}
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
		cmocka_unit_test(version_1_is_read_and_added_to),
		cmocka_unit_test(
		    small_edits_of_a_large_content_take_little_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
