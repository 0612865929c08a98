/* jbx-audit diff. */
#include <stdlib.h>
#include <string.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "common/policy/path.h"
#include "common/txn/log_changes.h"
#include "common/txn/store.h"
#include "jbx-audit/commands.h"
#include "jbx-audit/input.h"
#include "jbx-audit/patch.h"

enum {
	FLAG_KEY,
	FLAG_TEXT
};

static const struct flag flags[] = {
	[FLAG_KEY] = KEY_FLAG,
	[FLAG_TEXT] = { "text", NULL,
	    "treat binary files as text, for patch(1)" },
	{ NULL },
};

static bool
is_file(const struct change *change)
{
	return change->before.type == FT_FILE || change->after.type == FT_FILE;
}

/* Turn each deletion and creation of the same file into one move. */
static void
find_moves(struct changes *net)
{
	struct strmap deleted = { 0 };

	for (size_t i = 0; i < net->count; i++) {
		struct change *change = &net->items[i], *source;
		const struct span key = digest_span(&change->after.hash);
		uint64_t index;

		if (change->before.type == FT_FILE &&
		    change->after.type == FT_ABSENT)
			strmap_put(
			    &deleted, digest_span(&change->before.hash), i);
		if (change->before.type != FT_ABSENT ||
		    !strmap_get(&deleted, key, &index))
			continue;
		source = &net->items[index];
		if (state_equal(&source->before, &change->after)) {
			change->from = xstrdup(source->path);
			source->before = source->after;
			strmap_remove(&deleted, key);
		}
	}
	strmap_free(&deleted);
}

/* Say what of the session the patch does not tell. */
static void
warn_of_gaps(const struct log_changes *logged, const struct changes *net)
{
	struct strmap parents = { 0 };

	for (size_t i = 0; i < net->count; i++) {
		const char *path = net->items[i].path;

		if (path_name(path) > path)
			strmap_put(&parents,
			    SPAN(path, (size_t)(path_name(path) - path - 1)),
			    0);
	}
	for (size_t i = 0; i < net->count; i++) {
		const struct change *change = &net->items[i];
		const struct span path = span_of(change->path);

		if (strmap_get(&logged->effect.interrupted, path, NULL))
			log_warn(
			    "%s was also changed outside the session, and the patch includes that",
			    change->path);
		if (!is_file(change) && !strmap_get(&parents, path, NULL))
			log_warn(
			    "left out %s/: a patch cannot hold an empty directory",
			    change->path);
	}
	for (size_t i = 0; i < logged->effect.paths.count; i++) {
		const struct change *change = &logged->effect.paths.items[i];

		/* patch(1) puts off deleting the one until the very end. */
		if (is_file(change) &&
		    (change->before.type == FT_DIRECTORY ||
			change->after.type == FT_DIRECTORY))
			log_warn(
			    "%s changes between file and directory: use `git apply`, not patch(1)",
			    change->path);
	}
	if (logged->pending.count > 0)
		log_warn(
		    "left out the last write, to %s: the log does not say whether it was applied",
		    logged->pending.items[logged->pending.count - 1].path);
	strmap_free(&parents);
}

static void
load(const struct store *store, const char *path, struct file_state *state,
    struct buf *content)
{
	struct error error;

	if (state->type == FT_FILE &&
	    !store_load(store, &state->hash, content, &error))
		fatal("no patch can be made for %s: %s", path, error.text);
	state->content = buf_span(content);
}

/* Half a patch would still apply, and a pipeline would hide the failure. */
static void
check_contents(const struct store *store, const struct changes *net)
{
	autobuf struct buf content = { 0 };

	for (size_t i = 0; i < net->count; i++) {
		struct change change = net->items[i];

		if (change.from == NULL) {
			load(store, change.path, &change.before, &content);
			load(store, change.path, &change.after, &content);
		}
	}
}

static void
print_change(const struct store *store, struct change change, bool as_text)
{
	autobuf struct buf before = { 0 };
	autobuf struct buf after = { 0 };
	autobuf struct buf patch = { 0 };

	if (change.from == NULL) {
		load(store, change.path, &change.before, &before);
		load(store, change.path, &change.after, &after);
	}
	patch_add(&patch, &change, as_text);
	print_data(buf_span(&patch));
}

static void
print_patch(const struct input *input, struct changes *net, bool as_text)
{
	struct store *store;
	struct error error;

	if (input->contents.name == NULL)
		fatal_usage("a patch needs the session's " CONTENTS_NAME
			    " file beside %s",
		    input->log.name);
	store = store_adopt(input->contents.fd, input->contents.name, &error);
	if (store == NULL)
		fatal_usage("%s", error.text);
	find_moves(net);
	check_contents(store, net);
	for (size_t i = 0; i < net->count; i++)
		if (is_file(&net->items[i]))
			print_change(store, net->items[i], as_text);
	store_close(store);
}

int
audit_diff(int argc, char **argv)
{
	struct cli cli = {
		"usage: jbx-audit diff [flags] [SESSION|FILE]\n\n"
		"Print a session's net change as a patch for `git apply` or `patch -p1`.",
		flags, argc, argv
	};
	struct log_changes logged = { 0 };
	autoverifier struct verifier verifier = {
		.visit = log_changes_visit, .arg = &logged, .quick = true
	};
	struct input input = { 0 };
	struct changes net = { 0 };
	enum verdict verdict;
	bool as_text = false;

	for (int flag; (flag = cli_next(&cli)) != CLI_END;) {
		if (flag == FLAG_KEY)
			input_set_key(&input, cli.value);
		else if (flag == FLAG_TEXT)
			as_text = true;
		else
			input_add(&input, cli.value);
	}
	input_confine(&input);
	verdict = input_read(&input, &verifier);
	if (verifier.failed)
		return (int)verdict;
	if (logged.malformed)
		fatal("%s: line %ju has a malformed project or changes",
		    input.log.name, (uintmax_t)verifier.summary.entries);

	net_changes_list(&logged.effect, &net);
	warn_of_gaps(&logged, &net);
	if (net.count > 0)
		print_patch(&input, &net, as_text);
	else
		log_warn("session %s has no net change",
		    verifier.summary.certificate.session);
	changes_free(&net);
	log_changes_free(&logged);
	return EXIT_SUCCESS;
}
