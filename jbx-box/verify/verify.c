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
#include "jbx-box/plan.h"
#include "jbx-box/verify/lab.h"

#define ROW "%-33s %-15s %-16s %s"

static _Noreturn void
exec_box(const struct lab *lab, const struct strlist *flags, int output)
{
	struct error error;
	const char *self = helper_path("jbx-box", &error);
	struct words words = { 0 };

	if (self == NULL)
		fatal("%s", error.text);
	WORDS_ADD(&words, "jbx-box", "box", "jailbox", lab->project, "--root",
	    "--quiet");
	if (flags->count > 0)
		words_add(&words, (const char *const *)flags->items);
	WORDS_ADD(&words, "--", BOX_PROGRAM, "trials", lab->dir, lab->nft);

	/* Its log and its key are the lab's, and go with it. */
	if (setenv("XDG_STATE_HOME", lab->dir, true) == 0 &&
	    dup2(text_descriptor(""), STDIN_FILENO) != -1 &&
	    dup2(output, STDOUT_FILENO) != -1)
		execv(self, (char **)words.list);
	fatal("cannot run %s: %s", self, strerror(errno));
}

/* Returns false if the box did not run to its end. It has then said why. */
static bool
try_from_box(
    const struct lab *lab, const struct strlist *flags, struct buf *results)
{
	const size_t most = KIB(1);
	int ends[2], status;
	ssize_t len;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) == -1 || (pid = fork()) == -1)
		fatal("cannot start the box: %s", strerror(errno));
	if (pid == 0)
		exec_box(lab, flags, ends[1]);
	close(ends[1]);
	len = read_full(ends[0], buf_reserve(results, most), most);
	results->len = len > 0 ? (size_t)len : 0;
	close(ends[0]);
	return waitpid(pid, &status, 0) == pid && status == 0;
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
	else if (outside != RESULT_REACHED || inside == RESULT_UNTRIED)
		verdict = "UNPROVEN";
	else if (inside != RESULT_REACHED && trial->public)
		verdict = "BROKEN";
	print_line(ROW, trial->name, result_text(outside), result_text(inside),
	    verdict);
	return strcmp(verdict, "ok") == 0;
}

static size_t
print_table(
    const struct lab *lab, const struct buf *outside, const struct buf *inside)
{
	size_t faults = 0;

	print_line(
	    ROW, "TARGET", "FROM THE HOST", "ROOT IN THE BOX", "VERDICT");
	for (size_t i = 0; i < outside->len; i++) {
		const enum result told =
		    i < inside->len ? inside->data[i] : RESULT_UNTRIED;

		/* A decoy's own word counts, whatever the box says it saw. */
		if (lab_has(lab, &trials[i]))
			faults += !print_row(&trials[i], outside->data[i],
			    lab->contacted[i] && !trials[i].public ?
				RESULT_REACHED :
				told);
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
	struct lab lab;
	bool ran;

	verify_options_parse(&flags, argc, argv);
	lab_enter(&lab);
	trials_run(
	    &(struct trial_paths){ lab.dir, lab.project, lab.nft }, &outside);
	for (size_t i = 0; i < outside.len; i++)
		lab.contacted[i] = false;
	ran = try_from_box(&lab, &flags, &inside);
	if (ran)
		faults = print_table(&lab, &outside, &inside);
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
