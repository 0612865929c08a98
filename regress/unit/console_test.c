/*
 * The console on real pipes and terminals. The test turns the event loop, so
 * it decides exactly what is typed, and what is read, before what.
 */
#include "regress/unit/unit.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-monitor/console/console.h"
#include "regress/lib/compare.h"

#define PROMPT "Pending approval: write to f"

static struct event_base *base;
static struct console *console;
static int saved[2] = { -1, -1 }; /* the test's own input and output */
static int keyboard, display;
static struct buf shown;
static struct buf heard; /* a word for each command */
static bool settling;    /* an answer brings the next question at once */

static char path[] = "f";
static struct change change = { .path = path,
	.after = {
	    .type = FT_FILE, .content = { (const uint8_t *)"x\n", 2 } } };
static const struct changes changes = { &change, 1, 1 };
static struct review review;
static const struct counts counts;
static const struct meter meter = { .counts = &counts };
static const struct feed written = {
	.tool = TOOL_WRITE_FILE, .operation = OP_WRITE, .path = path
};

static void
on_command(void *arg, const struct command *command)
{
	static const char *const words[CMD_COUNT] = {
		[CMD_PROCEED] = "proceed",
		[CMD_APPROVE] = "approve",
		[CMD_OVERRIDE] = "override",
		[CMD_PAUSE] = "pause",
		[CMD_ALLOW] = "allow:",
		[CMD_END_OF_INPUT] = "end",
	};

	(void)arg;
	assert_non_null(words[command->kind]);
	buf_printf(&heard, "%s%s ", words[command->kind], command->text);
	if (settling && command->kind == CMD_APPROVE) {
		console_settle(console, NULL);
		console_feed(console, &written, &meter);
		console_ask(console, &review);
	}
}

static void
replace(int standard, int fd)
{
	saved[standard] = dup(standard);
	assert_int_equal(dup2(fd, standard), standard);
	close(fd);
}

static int
open_terminal(int *master)
{
	*master = posix_openpt(O_RDWR | O_NOCTTY);
	if (*master == -1 || grantpt(*master) == -1 || unlockpt(*master) == -1)
		return -1;
	return open(ptsname(*master), O_RDWR | O_NOCTTY);
}

/* With `input` of -1, on a pipe that `keyboard` writes to. */
static void
start(int input)
{
	int ends[2];

	if (input == -1) {
		assert_int_equal(pipe(ends), 0);
		input = ends[0];
		keyboard = ends[1];
	}
	replace(STDIN_FILENO, input);
	assert_int_equal(pipe(ends), 0);
	display = ends[0];
	fcntl(display, F_SETFL, O_NONBLOCK);
	replace(STDOUT_FILENO, ends[1]);
	review = (struct review){ .tool = TOOL_WRITE_FILE,
		.path = path,
		.changes = &changes,
		.comparisons = compare_one(change) };
	base = event_base_new();
	console = console_open(base, CONSOLE_FULL, false, on_command, NULL);
}

static int
stop(void **state)
{
	(void)state;
	if (console == NULL)
		return 0;
	console_close(console);
	console = NULL;
	comparisons_free(review.comparisons);
	event_base_free(base);
	for (int fd = 0; fd < 2; fd++) {
		dup2(saved[fd], fd);
		close(saved[fd]);
	}
	close(keyboard);
	close(display);
	buf_free(&shown);
	buf_free(&heard);
	settling = false;
	return 0;
}

static void
turn(void)
{
	event_base_loop(base, EVLOOP_NONBLOCK);
}

static void
type_ahead(const char *text)
{
	assert_true(write_all(keyboard, text, strlen(text)));
}

static void
type(const char *text)
{
	type_ahead(text);
	turn();
}

/* Read all that the console has to say, and count `text` in it. */
static size_t
times_shown(const char *text)
{
	size_t count = 0;
	ssize_t n;

	while ((n = read(display, buf_reserve(&shown, KIB(64)), KIB(64))) > 0) {
		shown.len += (size_t)n;
		turn();
	}
	for (const char *p = buf_cstr(&shown); (p = strstr(p, text)) != NULL;
	     p++)
		count++;
	return count;
}

TEST(an_answer_counts_only_after_its_prompt)
{
	start(-1);
	console_ready(console);
	type("y\n");
	assert_int_equal(times_shown("discarded: no write is waiting"), 1);

	/* One that was half typed, and one that the kernel still holds. */
	type("y");
	type_ahead("es\npause\ny\n");
	console_ask(console, &review);
	turn();
	assert_string_equal(buf_cstr(&heard), "pause ");
	assert_int_equal(times_shown("discarded: it was typed before"), 1);

	settling = true;
	type("y\ny\n");
	assert_string_equal(buf_cstr(&heard), "pause approve ");
	assert_int_equal(times_shown(PROMPT), 2);
}

TEST(an_answer_begun_in_a_terminals_own_editor_is_discarded)
{
	const int terminal = open_terminal(&keyboard);
	struct pollfd typed = { .fd = STDIN_FILENO, .events = POLLIN };
	char echo;

	skip_unless(terminal != -1, "a pseudo-terminal");
	start(terminal);
	console_ready(console);
	type("y");
	assert_int_equal(read(keyboard, &echo, 1), 1);
	console_ask(console, &review);
	turn();
	type_ahead("\n");
	poll(&typed, 1, -1);
	turn();
	assert_int_equal(times_shown("discarded"), 1);
	assert_string_equal(buf_cstr(&heard), "");
}

TEST(no_question_follows_a_withdrawn_one_at_once)
{
	start(-1);
	console_ready(console);
	console_ask(console, &review);
	console_settle(console, "the agent cancelled it");
	console_feed(console, &written, &meter);
	console_ask(console, &review);
	type("y\n");
	assert_string_equal(buf_cstr(&heard), "");
	assert_int_equal(times_shown(PROMPT), 1);
	while (times_shown(PROMPT) < 2)
		event_base_loop(base, EVLOOP_ONCE);
}

TEST(stalled_output_drops_the_feed_and_keeps_the_prompt)
{
	const struct feed feed = { .tool = TOOL_READ_FILE,
		.path = "some/file" };
	const size_t sent = 20000;
	const char *note;
	size_t kept;

	start(-1);
	console_ready(console);
	for (size_t i = 0; i < sent; i++)
		console_feed(console, &feed, &meter);
	console_ask(console, &review);
	type("y\npause\n");
	assert_string_equal(buf_cstr(&heard), "pause ");
	assert_int_equal(fcntl(STDOUT_FILENO, F_GETFL) & O_NONBLOCK, 0);
	assert_int_equal(fcntl(STDIN_FILENO, F_GETFL) & O_NONBLOCK, 0);

	kept = times_shown("some/file");
	assert_int_equal(times_shown(PROMPT), 1);
	assert_non_null(note = strstr(buf_cstr(&shown), " lines dropped"));
	while (note[-1] != '\n')
		note--;
	assert_int_equal(kept + strtoul(note, NULL, 10), sent);
	type("y\n");
	assert_string_equal(buf_cstr(&heard), "pause approve ");
}

TEST(a_blocked_write_takes_only_override)
{
	start(-1);
	console_ready(console);
	review.score = 70;
	console_ask(console, &review);
	type("a\na f\n");
	assert_int_equal(times_shown("Type override"), 2);
	type("override\n");
	assert_string_equal(buf_cstr(&heard), "override ");
}

TEST(findings_keep_their_numbers_and_the_rest_waits_for_the_session)
{
	const struct prescan prescan = { .files = 3 };
	const struct finding findings[] = {
		{ .reason = REASON_ENVIRONMENT, .path = ".env" },
		{ .reason = REASON_KEY, .path = "a.key" },
		{ .reason = REASON_EXCLUDE, .path = "mine" },
	};

	start(-1);
	type_ahead("1\n");
	console_findings(console, &prescan, findings, 3);
	console_confirm(console);
	turn();
	console_findings(console, &prescan, findings + 1, 2);
	type("1\n2\n3\n4\ny\r\npause");
	assert_string_equal(
	    buf_cstr(&heard), "allow:.env allow:a.key proceed ");
	close(keyboard);
	console_ready(console);
	turn();
	assert_string_equal(
	    buf_cstr(&heard), "allow:.env allow:a.key proceed pause end ");
}

TEST(progress_does_not_flood_a_pipe)
{
	start(-1);
	for (uint64_t files = 2; files < 100; files++)
		console_progress(console, files, KIB(files));
	assert_int_equal(times_shown("2 files, 2 KiB\n"), 1);
	assert_true(times_shown("Scanning") < 10);
}

TEST(an_overlong_line_is_ignored_whole)
{
	autofree char *line = xasprintf("pause%9000s\npause\n", "");

	start(-1);
	console_ready(console);
	type(line);
	assert_int_equal(times_shown("Ignored a line"), 1);
	assert_string_equal(buf_cstr(&heard), "pause ");
}

TEST(input_ends_once_on_the_null_device)
{
	keyboard = -1;
	start(open("/dev/null", O_RDONLY));
	console_ready(console);
	turn();
	turn();
	assert_string_equal(buf_cstr(&heard), "end ");
}

TEST(input_ends_when_nobody_can_see_a_question)
{
	start(-1);
	console_ready(console);
	close(display);
	console_ask(console, &review);
	turn();
	assert_string_equal(buf_cstr(&heard), "end ");
}

static _Noreturn void
die_while_editing(int terminal, int number)
{
	struct termios modes;

	for (int fd = 0; fd < 3; fd++)
		dup2(terminal, fd);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	setenv("TERM", "vt100", 1);
	base = event_base_new();
	console = console_open(base, CONSOLE_FULL, false, on_command, NULL);
	console_ready(console);
	if (tcgetattr(terminal, &modes) == -1 || (modes.c_lflag & ECHO) != 0)
		_exit(EXIT_SUCCESS);
	raise(number);
	fatal("the end");
}

TEST(a_fatal_error_or_a_crash_restores_the_terminal)
{
	static const int signals[] = { 0, SIGABRT };
	autoclose int master = -1;
	autoclose const int terminal = open_terminal(&master);
	struct termios before, after;

	skip_unless(terminal != -1, "a pseudo-terminal");
	assert_int_equal(tcgetattr(terminal, &before), 0);
	for (size_t i = 0; i < nitems(signals); i++) {
		const pid_t child = fork();
		int status;

		if (child == 0)
			die_while_editing(terminal, signals[i]);
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_int_not_equal(status, 0);
		assert_int_equal(tcgetattr(terminal, &after), 0);
		assert_int_equal(after.c_lflag, before.c_lflag);
	}
}

#define CONSOLE_TEST(name) cmocka_unit_test_teardown(name, stop)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		CONSOLE_TEST(an_answer_counts_only_after_its_prompt),
		CONSOLE_TEST(
		    an_answer_begun_in_a_terminals_own_editor_is_discarded),
		CONSOLE_TEST(
		    stalled_output_drops_the_feed_and_keeps_the_prompt),
		CONSOLE_TEST(no_question_follows_a_withdrawn_one_at_once),
		CONSOLE_TEST(a_blocked_write_takes_only_override),
		CONSOLE_TEST(
		    findings_keep_their_numbers_and_the_rest_waits_for_the_session),
		CONSOLE_TEST(progress_does_not_flood_a_pipe),
		CONSOLE_TEST(an_overlong_line_is_ignored_whole),
		CONSOLE_TEST(input_ends_once_on_the_null_device),
		CONSOLE_TEST(input_ends_when_nobody_can_see_a_question),
		CONSOLE_TEST(a_fatal_error_or_a_crash_restores_the_terminal),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
