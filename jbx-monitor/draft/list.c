/* jailbox draft list. */
#include <sys/wait.h>

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/print.h"
#include "common/base/timestamp.h"
#include "jbx-monitor/draft/commands.h"

#define ROW "%-8s  %-7s  %4s  %6s  %7s  %s"

struct row {
	char id[DRAFT_ID_LEN + 1];
	uint64_t used; /* 0 if its record cannot be read */
};

struct unit {
	uint64_t size;
	const char *name;
};

static const struct unit times[] = { { 86400, "d" }, { 3600, "h" }, { 60, "m" },
	{ 1, "s" } };
static const struct unit sizes[] = { { MIB(1024), "G" }, { MIB(1), "M" },
	{ KIB(1), "K" }, { 1, "B" } };

/* In the largest unit of which it has two. The caller frees it. */
static char *
in_units(uint64_t amount, const struct unit *unit)
{
	while (unit->size > 1 && amount < 2 * unit->size)
		unit++;
	return xasprintf("%" PRIu64 "%s", amount / unit->size, unit->name);
}

static void
print_row(const char *id)
{
	const uint64_t now = timestamp_now();
	struct changeset set;
	struct error error;
	const bool opened = changeset_open(
	    &set, &(struct changeset_request){ CHANGESET_COUNT, id }, &error);
	const bool running =
	    set.draft.path != NULL && draft_is_locked(&set.draft);
	const bool ok = opened && changeset_read(&set, true, &error);
	autofree char *age = in_units(
	    now > set.draft.made ? (now - set.draft.made) / 1000000 : 0, times);
	autofree char *size = NULL, *count = NULL;
	uint64_t bytes = 0, changes = 0;

	for (size_t i = 0; ok && i < set.count; i++) {
		bytes += set.items[i]->new_size;
		changes += set.items[i]->changes;
	}
	size = in_units(bytes, sizes);
	count = xasprintf("%" PRIu64 "%s", changes,
	    commits_remain(&set.commits) ? "+git" : "");
	print_line(ROW, id, running ? "running" : "idle",
	    set.draft.made != 0 ? age : "-", ok ? size : "-", ok ? count : "-",
	    set.draft.project != NULL ? set.draft.project : "-");
	fflush(stdout);
	if (!ok)
		log_warn("%s", error.text);
	changeset_close(&set);
}

/* A process that has confined itself to read one draft can open no other. */
static void
print_row_apart(const char *id)
{
	pid_t pid;

	fflush(stdout);
	if ((pid = fork()) == -1)
		fatal("cannot start a process: %s", strerror(errno));
	if (pid == 0) {
		print_row(id);
		_exit(EXIT_SUCCESS);
	}
	waitpid(pid, NULL, 0);
}

static int
compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return (a->used > b->used) - (a->used < b->used);
}

int
draft_list(int argc, char **argv)
{
	struct cli cli = { "usage: jailbox draft list\n\n"
			   "List the drafts of all projects, the latest last.",
		(const struct flag[]){ { NULL } }, argc, argv };
	autofree struct row *rows = NULL;
	struct strlist ids = { 0 };
	struct state state;
	struct error error;

	if (cli_next(&cli) != CLI_END)
		fatal_usage("list takes no operand");
	if (!state_open(&state, true, &error) ||
	    !draft_ids(&state, &ids, &error))
		fatal("%s", error.text);
	rows = xcalloc(ids.count, sizeof(*rows));
	for (size_t i = 0; i < ids.count; i++) {
		autodraft struct draft draft = { 0 };

		snprintf(rows[i].id, sizeof(rows[i].id), "%s", ids.items[i]);
		if (draft_open(&draft, &state, rows[i].id, &error) &&
		    draft_load(&draft, &error))
			rows[i].used = draft.used;
	}
	state_close(&state);
	qsort(rows, ids.count, sizeof(*rows), compare_rows);
	if (ids.count == 0)
		print_line(
		    "There are no drafts; `jailbox box --draft` makes one.");
	else
		print_line(
		    ROW, "ID", "STATE", "AGE", "SIZE", "CHANGES", "PROJECT");
	for (size_t i = 0; i < ids.count; i++)
		print_row_apart(rows[i].id);
	strlist_free(&ids);
	return draft_exit(true, true, &error);
}
