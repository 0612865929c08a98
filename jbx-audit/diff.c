/* jbx-audit diff. */
#include <stdlib.h>

#include "common/audit/catalog.h"
#include "common/base/cli.h"
#include "common/base/directory.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "common/policy/path.h"
#include "common/txn/log_changes.h"
#include "common/txn/patch.h"
#include "common/txn/store.h"
#include "jbx-audit/commands.h"
#include "jbx-audit/input.h"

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

/* What the log says of the session's writes. */
struct writes {
	struct log_changes logged;
	bool unrecorded;
};

static bool
visit_entry(void *arg, const json_t *entry)
{
	struct writes *writes = arg;

	if (record_is(entry, "start"))
		writes->unrecorded =
		    writes_are_unrecorded(record_get_word(entry, "transport"),
			record_get_word(entry, "mode"));
	return log_changes_visit(&writes->logged, entry);
}

static bool
is_file_or_link(const struct change *change)
{
	return state_has_content(&change->before) ||
	    state_has_content(&change->after);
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

/* Warn of what the session did that the patch cannot show. */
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
		if (!is_file_or_link(change) &&
		    !strmap_get(&parents, path, NULL))
			log_warn(
			    "left out %s/: a patch cannot hold an empty directory",
			    change->path);
	}
	for (size_t i = 0; i < logged->effect.paths.count; i++) {
		const struct change *change = &logged->effect.paths.items[i];

		/* patch(1) deletes last, so the old one is still in the way. */
		if (is_file_or_link(change) &&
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

/* Git takes a patch's paths from its top, and skips those outside in silence.
 */
static void
warn_of_prefix(const char *project)
{
	autofree char *prefix = work_tree_prefix(project);

	if (prefix[0] != '\0')
		log_warn(
		    "the project is below the top of its repository, so this patch needs: git apply --directory=%s",
		    prefix);
}

static bool
needs_contents(const struct change *change)
{
	return change->from == NULL &&
	    (change->before.type != change->after.type ||
		!digest_equal(&change->before.hash, &change->after.hash));
}

static bool
is_too_large(const struct store *store, const struct change *change)
{
	return needs_contents(change) &&
	    (store_size(store, &change->before.hash) > STORE_PIECE_MAX ||
		store_size(store, &change->after.hash) > STORE_PIECE_MAX);
}

/* Point the two sides of a change at their contents, loaded into `contents`. */
static void
load(const struct store *store, struct change *change, struct buf contents[2])
{
	struct file_state *const sides[] = { &change->before, &change->after };
	struct error error;

	for (size_t i = 0; i < nitems(sides); i++) {
		contents[i].len = 0;
		if (needs_contents(change) && state_has_content(sides[i]) &&
		    !store_load(store, &sides[i]->hash, &contents[i], &error))
			fatal("no patch can be made for %s: %s", change->path,
			    error.text);
		sides[i]->content = buf_span(&contents[i]);
	}
}

/* Returns false if a file had to be left out. */
static bool
print_patch(const struct input *input, struct changes *net, bool as_text)
{
	struct buf contents[2] = { 0 };
	autobuf struct buf patch = { 0 };
	struct store *store;
	struct error error;
	bool whole = true;

	if (input->contents.name == NULL)
		fatal_usage("a patch needs the session's " CONTENTS_NAME
			    " file beside %s, or an export with --contents",
		    input->log.name);
	store = store_adopt(input->contents.fd, input->contents.name, &error);
	if (store == NULL)
		fatal_usage("%s", error.text);
	find_moves(net);

	/* Find any damage first: half a patch would still apply. */
	for (size_t i = 0; i < net->count; i++) {
		struct change *change = &net->items[i];

		if (is_too_large(store, change)) {
			log_warn(
			    "left out %s: it is too large for a patch, at over %zu MiB",
			    change->path, STORE_PIECE_MAX / MIB(1));
			change->before.type = change->after.type = FT_ABSENT;
			whole = false;
		}
		load(store, change, contents);
	}
	for (size_t i = 0; i < net->count; i++, patch.len = 0) {
		if (!is_file_or_link(&net->items[i]))
			continue;
		load(store, &net->items[i], contents);
		patch_add(&patch, &net->items[i], as_text);
		print_data(buf_span(&patch));
	}
	buf_free(&contents[0]);
	buf_free(&contents[1]);
	store_close(store);
	return whole;
}

int
audit_diff(int argc, char **argv)
{
	struct cli cli = {
		"usage: jbx-audit diff [flags] [SESSION|FILE]\n\n"
		"Print a session's net change as a patch for `git apply` or `patch -p1`.",
		flags, argc, argv
	};
	struct writes writes = { 0 };
	autoverifier struct verifier verifier = {
		.visit = visit_entry, .arg = &writes, .quick = true
	};
	struct input input = { 0 };
	struct changes net = { 0 };
	enum verdict verdict;
	bool as_text = false, whole = true;

	for (int flag; (flag = cli_next(&cli)) != CLI_END;) {
		if (flag == FLAG_KEY)
			input_set_key(&input, cli.value);
		else if (flag == FLAG_TEXT)
			as_text = true;
		else
			input_add(&input, cli.value);
	}
	input_confine(&input, NEED_CHANGES);
	verdict = input_read(&input, &verifier);
	if (verifier.failed)
		return (int)verdict;
	if (writes.unrecorded)
		fatal(
		    "session %s was a box with --write, whose writes were not recorded; "
		    "`git diff` in %s may show them",
		    verifier.summary.certificate.session,
		    writes.logged.project != NULL ? writes.logged.project :
						    "the project");
	if (writes.logged.box_draft != NULL)
		fatal(
		    "session %s was a box that changed only its draft; name the session that applied it, "
		    "or see what is left with: jailbox draft diff %s",
		    verifier.summary.certificate.session,
		    writes.logged.box_draft);
	if (writes.logged.malformed)
		fatal("%s: line %ju has a malformed project or changes",
		    input.log.name, (uintmax_t)verifier.summary.entries);

	net_changes_list(&writes.logged.effect, &net);
	warn_of_gaps(&writes.logged, &net);
	if (net.count > 0)
		warn_of_prefix(writes.logged.project);
	if (net.count > 0)
		whole = print_patch(&input, &net, as_text);
	else
		log_warn("session %s has no net change",
		    verifier.summary.certificate.session);
	changes_free(&net);
	log_changes_free(&writes.logged);
	return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
