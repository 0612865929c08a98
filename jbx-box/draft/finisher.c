#include "jbx-box/draft/finisher.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "jbx-box/report.h"

#define ORDER_FD 3

/* The supervisor passes these to the box, and its process group gets them. */
static const int for_the_box[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1,
	SIGUSR2, SIGTSTP };

static pid_t running_finisher;

static _Noreturn void
finisher_main(const struct box_plan *plan, int order)
{
	struct sigaction before[nitems(for_the_box)];
	uint8_t may_ask;

	for (size_t i = 0; i < nitems(for_the_box); i++)
		sigaction(for_the_box[i],
		    &(struct sigaction){ .sa_handler = SIG_IGN }, &before[i]);
	launch_keep(&order, 1);
	if (read(ORDER_FD, &may_ask, 1) != 1)
		_exit(EXIT_SUCCESS);
	close(ORDER_FD);
	for (size_t i = 0; i < nitems(for_the_box); i++)
		sigaction(for_the_box[i], &before[i], NULL);
	signal(SIGPIPE, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
	if (!may_ask)
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	execl(plan->monitor, "jailbox", "draft", "finish", plan->draft.id,
	    plan->options->quiet ? "--quiet" : NULL, NULL);
	log_warn("cannot run %s: %s", plan->monitor, strerror(errno));
	_exit(EXIT_USAGE);
}

void
finisher_start(struct child *finisher, const struct box_plan *plan)
{
	int order[2];
	pid_t pid;

	if (pipe2(order, O_CLOEXEC) == -1 || (pid = fork()) == -1)
		fatal("cannot start a process: %s; check `ulimit -a`",
		    strerror(errno));
	if (pid == 0)
		finisher_main(plan, order[0]);
	close(order[0]);
	confine_note_child(pid);
	*finisher = (struct child){ pid, order[1], -1 };
}

static void
pass_on(int signo)
{
	const int saved = errno;

	kill(running_finisher, signo);
	errno = saved;
}

/* The signals of the terminal are blocked here, and reach the finisher alone.
 */
static int
await_finisher(pid_t pid)
{
	const struct sigaction action = { .sa_handler = pass_on,
		.sa_flags = SA_RESTART };
	sigset_t term;
	int status = 0;

	running_finisher = pid;
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);

	/* Ignoring it first discards one that was meant for the box. */
	signal(SIGTERM, SIG_IGN);
	sigaction(SIGTERM, &action, NULL);
	sigprocmask(SIG_UNBLOCK, &term, NULL);

	/* After ^Z, the user's shell is waiting for this process to stop. */
	while (waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status))
		kill(getpid(), SIGSTOP);
	sigprocmask(SIG_BLOCK, &term, NULL);
	return status;
}

void
finisher_run(struct child *finisher, struct draft *draft, bool may_ask)
{
	autofree char *id = xstrdup(draft->id);
	const uint8_t order = may_ask;
	bool ordered;
	int status;

	draft_close(draft);
	ordered = write_all(finisher->fd, &order, 1);
	close(finisher->fd);
	status = await_finisher(finisher->pid);
	if (!ordered || !WIFEXITED(status) ||
	    WEXITSTATUS(status) > EXIT_FAILURE)
		say(NULL, "The draft is kept: jailbox draft review %s", id);
}
