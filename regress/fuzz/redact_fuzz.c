/* The parsers behind the box's stand-ins: settings, findings and git's files.
 */
#include "common/text/gitconfig.h"
#include "jbx-sandbox/guard/secrets.h"
#include "jbx-sandbox/reader/gitindex.h"
#include "jbx-sandbox/reader/redact.h"
#include "regress/fuzz/fuzz.h"

/* Nothing follows an equals sign. */
static void
fuzz_environment(struct cursor *in)
{
	autobuf struct buf out = { 0 };

	redact_environment(&out, fuzz_field(in));
	for (size_t i = 0; i < out.len; i++)
		check(out.data[i] != '=' || out.data[i + 1] == '\n');
}

static void
fuzz_npmrc(struct cursor *in)
{
	const struct span text = fuzz_field(in);
	autobuf struct buf out = { 0 };

	redact_npmrc(&out, text);
	check(out.len <= text.len + 1);
}

/* No value can break out of its quotes and become a setting. */
static void
fuzz_gitconfig(struct cursor *in)
{
	autobuf struct buf out = { 0 };
	autogitconfig struct gitconfig again = { 0 };

	redact_gitconfig(&out, fuzz_field(in), false);
	for (again = gitconfig_over(buf_span(&out)); gitconfig_next(&again);)
		check(!gitconfig_is(&again, "core", "pager"));
	check(again.rest.len == 0);
}

static void
fuzz_findings(struct cursor *in)
{
	const char *path = fuzz_string(in);
	const struct span text = fuzz_field(in);
	autobuf struct buf out = { 0 };
	struct secret secret;

	secrets_init();
	redact_findings(&out, text, path);
	check(out.len == 0 || out.len == text.len);
	check(!secrets_find(path, buf_span(&out), true, true, &secret));
}

/* What is kept is well formed, and has nothing more to leave out. */
static void
fuzz_agent_settings(struct cursor *in)
{
	const bool toml = fuzz_field(in).len > 0;
	struct strlist omit = { 0 }, left_out = { 0 };
	autobuf struct buf once = { 0 };
	autobuf struct buf twice = { 0 };

	secrets_init();
	strlist_add(&omit, "projects");
	if (redact_agent_settings(
		&once, fuzz_field(in), toml, &omit, &left_out))
		check(redact_agent_settings(
			  &twice, buf_span(&once), toml, &omit, &left_out) &&
		    twice.len <= once.len);
	check(left_out.count <= LEFT_OUT_MAX);
	strlist_free(&omit);
	strlist_free(&left_out);
}

/* No entry that the supervisor takes leads out of the work tree or into .git.
 */
static void
check_entry(void *arg, const struct index_entry *entry)
{
	autofree char *framed = xasprintf("/%s/", entry->path);
	autobuf struct buf message = { 0 };
	struct index_entry taken;
	struct cursor in;

	(void)arg;
	index_entry_put(&message, entry);
	in = cursor_over(buf_span(&message));
	check(!index_entry_get(&in, &taken) ||
	    (cursor_end(&in) && !strstr(framed, "//") &&
		!strstr(framed, "/./") && !strstr(framed, "/../") &&
		!strstr(framed, "/.git/")));
}

static void
fuzz_index(struct cursor *in)
{
	const struct span index = fuzz_piece(in, in->rest.len);

	check(!gitindex_read(index, check_entry, NULL) ||
	    memcmp(index.data, "DIRC", 4) == 0);
}

const struct fuzz_case fuzz_cases[] = {
	{ 'e', fuzz_environment },
	{ 'n', fuzz_npmrc },
	{ 'g', fuzz_gitconfig },
	{ 'f', fuzz_findings },
	{ 'a', fuzz_agent_settings },
	{ 'i', fuzz_index },
	{ 0 },
};
