#include "regress/unit/scratch.h"

#include <string.h>

#include "common/txn/patch.h"

#define FILE_OF(text) \
	{ \
		FT_FILE, 0644, .content = span_of(text) \
	}
#define LINK_TO(target) \
	{ \
		FT_SYMLINK, 0777, .content = span_of(target) \
	}

static bool
succeeds(const struct scratch *s, const char *script)
{
	autofree char *command = xasprintf(
	    "cd '%s' && export GIT_CEILING_DIRECTORIES=\"${PWD%%/*}\" && %s",
	    s->state.path, script);

	return system(command) == 0; /* NOLINT(cert-env33-c) */
}

TEST(git_applies_and_reverses_changes_to_links)
{
	const struct change changes[] = {
		{ (char[]){ "made" }, .after = LINK_TO("a b") },
		{ (char[]){ "gone" }, .before = LINK_TO("old") },
		{ (char[]){ "turned" }, NULL, LINK_TO("old"),
		    LINK_TO("../new") },
		{ (char[]){ "was-file" }, NULL, FILE_OF("same"),
		    LINK_TO("same") },
		{ (char[]){ "was-link" }, NULL, LINK_TO("old"),
		    FILE_OF("text\n") },
	};
	autobuf struct buf patch = { 0 };
	struct scratch s;

	scratch_open(&s);
	skip_unless(succeeds(&s, "command -v git >/dev/null"), "git");
	for (size_t i = 0; i < nitems(changes); i++)
		patch_add(&patch, &changes[i], false);
	assert_true(state_write_file(s.state.fd, "patch", buf_span(&patch)));
	assert_true(succeeds(&s,
	    "ln -s old gone && ln -s old turned && ln -s old was-link && "
	    "printf same >was-file && git apply --whitespace=nowarn patch"));
	assert_true(succeeds(&s,
	    "test \"$(readlink made turned was-file | tr '\\n' ,)\" = 'a b,../new,same,' && "
	    "test ! -h gone && test ! -h was-link && grep -qx text was-link"));
	assert_true(succeeds(&s,
	    "git apply -R patch && test ! -h made && "
	    "test \"$(readlink gone turned | tr '\\n' ,)\" = old,old,"));
	scratch_close(&s);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(git_applies_and_reverses_changes_to_links),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
