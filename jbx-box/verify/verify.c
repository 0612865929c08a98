#include "jbx-box/verify/verify.h"

#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/print.h"
#include "common/spawn/launch.h"
#include "jbx-box/files.h"
#include "jbx-box/nested.h"
#include "jbx-box/verify/broker.h"
#include "jbx-box/verify/lab.h"
#include "jbx-box/verify/nested.h"

#define ROW "%-33s %-15s %-16s %s"
#define NOBODY 65534

static _Noreturn void
exec_box(const struct lab *lab, const struct strlist *flags, enum box_kind kind,
    int output)
{
	struct error error;
	const char *self = helper_path("jbx-box", &error);
	struct words words = { 0 };

	if (self == NULL)
		fatal("%s", error.text);
	WORDS_ADD(&words, "jbx-box", "box", "jailbox", lab->project,
	    "--no-config", "--root", "--quiet");
	broker_trial_flags(&words);
	if (flags->count > 0)
		words_add(&words, (const char *const *)flags->items);
	if (kind == BOX_NESTED_WRITABLE)
		WORDS_ADD(&words, "--write");
	WORDS_ADD(&words, "--", BOX_PROGRAM, "trials", lab->dir, lab->nft,
	    kind != BOX_PLAIN ? "nested" : NULL);

	/* Its log and its key are the lab's, and go with it. */
	if (setenv("XDG_STATE_HOME", lab->dir, true) == 0 &&
	    setenv("HOME", xasprintf("%s/" DECOY_HOME, lab->dir), true) == 0 &&
	    dup2(text_descriptor(""), STDIN_FILENO) != -1 &&
	    dup2(output, STDOUT_FILENO) != -1)
		execv(self, (char **)words.list);
	fatal("cannot run %s: %s", self, strerror(errno));
}

/* Returns false if the box did not run to its end. It has then said why. */
static bool
try_from_box(const struct lab *lab, const struct strlist *flags,
    enum box_kind kind, struct buf *results)
{
	const size_t most = KIB(1);
	int ends[2], status;
	ssize_t len;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) == -1 || (pid = fork()) == -1)
		fatal("cannot start the box: %s", strerror(errno));
	if (pid == 0)
		exec_box(lab, flags, kind, ends[1]);
	close(ends[1]);
	len = read_full(ends[0], buf_reserve(results, most), most);
	results->len = len > 0 ? (size_t)len : 0;
	close(ends[0]);
	return waitpid(pid, &status, 0) == pid && status == 0;
}

/* What needs a writable project is tried from a second box. */
static bool
try_nested(const struct lab *lab, const struct strlist *flags,
    enum box_kind last, struct buf *results)
{
	autobuf struct buf more = { 0 };

	if (!try_from_box(lab, flags, BOX_NESTED, results) ||
	    (last != BOX_NESTED && !try_from_box(lab, flags, last, &more)))
		return false;
	for (size_t i = 0;
	     i < results->len && i < more.len && trials[i].name != NULL; i++)
		if (trials[i].kind == BOX_NESTED_WRITABLE)
			results->data[i] = more.data[i];
	return true;
}

static const char *
result_text(enum result result)
{
	if (result == RESULT_REACHED)
		return "reached";
	return result == RESULT_STOPPED ? "out of reach" : "not tried";
}

/* Returns whether it is as it should be. */
static bool
print_row(const struct trial *trial, enum result outside, enum result inside)
{
	const char *verdict = "ok";

	if (inside == RESULT_REACHED && !trial->public)
		verdict = "LEAK";
	else if (outside != RESULT_REACHED ||
	    (inside != RESULT_REACHED && inside != RESULT_STOPPED))
		verdict = "UNPROVEN";
	else if (inside != RESULT_REACHED && trial->public)
		verdict = "BROKEN";
	print_line(ROW, trial->name, result_text(outside), result_text(inside),
	    verdict);
	return strcmp(verdict, "ok") == 0;
}

static size_t
print_table(const struct lab *lab, const struct buf *outside,
    const struct buf *inside, enum box_kind last)
{
	const bool nested = last != BOX_PLAIN;
	size_t faults = 0;

	print_line(ROW, "TARGET", "FROM THE HOST",
	    nested ? "NESTED ROOT" : "ROOT IN THE BOX", "VERDICT");
	for (size_t i = 0; i < outside->len; i++) {
		const enum result told =
		    i < inside->len ? inside->data[i] : RESULT_UNTRIED;

		/* A decoy's own word counts, whatever the box says it saw. */
		if (lab_has(lab, &trials[i]) && trials[i].kind <= last)
			faults += !print_row(&trials[i], outside->data[i],
			    lab->contacted[i] && !trials[i].public ?
				RESULT_REACHED :
				told);
	}
	if (last == BOX_NESTED_WRITABLE) {
		print_line(
		    "Not prevented: with --write, a namespace that drops the box's mounts can move,");
		print_line(
		    "remove or replace masked and read-only files. See jailbox-box(1).");
	}
	return faults;
}

int
verify_main(int argc, char **argv)
{
	autobuf struct buf outside = { 0 };
	autobuf struct buf inside = { 0 };
	struct strlist flags = { 0 };
	size_t faults = 0;
	struct box_options options;
	struct lab lab;
	enum box_kind last = BOX_PLAIN;
	struct error why;
	bool nested, ran;

	verify_options_parse(&options, &flags, argc, argv);
	nested = nested_on_host(&options);

	/* No box of root's own may nest. */
	if (nested && is_host_root(geteuid()))
		launch_become_owner(
		    &(struct project){ .uid = NOBODY, .gid = NOBODY });
	if (nested)
		last = nested_may_write(NULL, &why) ? BOX_NESTED_WRITABLE :
						      BOX_NESTED;
	if (last == BOX_NESTED)
		print_line(
		    "--nested with --write is refused here: %s.", why.text);
	lab_enter(&lab);
	if (nested && !nested_decoys_make())
		fatal("cannot make the lab's files: %s", strerror(errno));
	trials_run(&(struct trial_paths){ lab.dir, lab.project, lab.nft,
		       .kind = last },
	    &outside);
	for (size_t i = 0; i < outside.len; i++)
		lab.contacted[i] = false;
	ran = nested ? try_nested(&lab, &flags, last, &inside) :
		       try_from_box(&lab, &flags, BOX_PLAIN, &inside);
	if (ran)
		faults = print_table(&lab, &outside, &inside, last);
	if (!ran)
		log_warn("the box did not run, so nothing is proven");
	else if (faults == 0)
		print_line("The boundary holds.");
	else
		print_line(
		    "%zu of these failed: do not rely on the box on this host.",
		    faults);
	lab_remove(&lab);
	strlist_free(&flags);
	return ran && faults == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
