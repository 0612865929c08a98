/* Waiting for a child to be ready, and for it to be gone. */
#include <sys/wait.h>

#include <errno.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "common/protocol/messages.h"
#include "common/spawn/spawn.h"

#define START_MS 30000 /* gVisor, on a busy machine */
#define ANSWER_MS 45000
#define LAST_WORDS_MS 2000
#define VERDICT_MS 30000
#define LINGER_MS 1000
#define OUTPUT_MAX KIB(16)

static bool
readable_by(int fd, uint64_t deadline)
{
	struct pollfd waiting = { .fd = fd, .events = POLLIN };

	for (uint64_t now; (now = now_ms()) < deadline;) {
		const int n = poll(&waiting, 1, (int)(deadline - now));

		if (n != -1 || errno != EINTR)
			return n == 1;
	}
	return false;
}

/* Add to `out` until it has `len` bytes. False at end of file or of time. */
static bool
read_by(int fd, struct buf *out, size_t len, uint64_t deadline)
{
	while (out->len < len) {
		const size_t missing = len - out->len;
		ssize_t n;

		if (!readable_by(fd, deadline) ||
		    (n = read(fd, buf_reserve(out, missing), missing)) <= 0)
			return false;
		out->len += (size_t)n;
	}
	return true;
}

bool
child_receive(const struct child *child, struct msg *msg, uint64_t deadline)
{
	autobuf struct buf header = { 0 };
	size_t len;

	buf_free(&msg->body);
	return read_by(child->fd, &header, MSG_HEADER_SIZE, deadline) &&
	    msg_get_header(&session_protocol, header.data, msg, &len) &&
	    read_by(child->fd, &msg->body, len, deadline);
}

void
child_last_words(const struct child *child, struct buf *out)
{
	read_by(child->stderr_fd, out, OUTPUT_MAX, now_ms() + LAST_WORDS_MS);
}

bool
child_await(struct child *child, struct error *error)
{
	const uint64_t deadline = now_ms() + START_MS;
	autobuf struct buf output = { 0 };
	struct msg msg = { 0 };
	const bool received = child_receive(child, &msg, deadline);
	autobuf struct buf body = buf_move(&msg.body);
	struct cursor in = cursor_over(buf_span(&body));
	const uint32_t walls = cursor_u32(&in);

	if (received) {
		if (msg.type != MSG_READY || !cursor_end(&in) ||
		    walls > WALL_ALL)
			return fail(error,
			    "a helper broke the protocol as it started; "
			    "reinstall Jailbox");
		child->walls |= walls;
		return true;
	}
	child_last_words(child, &output);
	if (output.len == 0 && now_ms() >= deadline)
		return fail(error,
		    "a helper did not start within %d s; run `jailbox doctor`",
		    START_MS / 1000);
	spawn_explain(buf_cstr(&output), error);
	return false;
}

int
child_stop(struct child *child)
{
	const uint64_t deadline = now_ms() + LINGER_MS;
	const pid_t pid = child->pid;
	struct timespec pause = { .tv_nsec = 100000 };
	int status = 0;

	cleanup_close(&child->fd);
	cleanup_close(&child->stderr_fd);
	child->fd = child->stderr_fd = child->pid = -1;
	if (pid <= 0)
		return 0;

	while (waitpid(pid, &status, WNOHANG) == 0) {
		if (now_ms() >= deadline)
			kill(pid, SIGKILL);
		nanosleep(&pause, NULL);
		if (pause.tv_nsec < 2000000)
			pause.tv_nsec *= 2;
	}
	confine_forget_child(pid);
	return status;
}

bool
relayc_ask(const struct project *project, const char *role, enum msg_type type,
    const struct buf *question, enum msg_type wanted, struct buf *answer,
    struct error *error)
{
	const uint64_t deadline = now_ms() + ANSWER_MS;
	const char *const args[] = { role, NULL };
	struct msg msg = { 0 };
	struct child child;
	bool answered = false;

	if (spawn_relayc(&child, project, args, NULL, 0, error) &&
	    child_await(&child, error)) {
		if (msg_send(child.fd, type, 0, question))
			while (
			    !answered && child_receive(&child, &msg, deadline))
				answered = msg.type == wanted;
		if (!answered)
			fail(error,
			    "no answer; check the URL, the network and "
			    "HTTPS_PROXY");
	}
	child_stop(&child);
	*answer = buf_move(&msg.body);
	return answered;
}

bool
child_verdict(struct child *child, struct error *error)
{
	autobuf struct buf output = { 0 };
	struct msg none = { 0 };
	const char *text;

	/* It sends nothing, so this returns when it ends. */
	if (child_receive(child, &none, now_ms() + VERDICT_MS))
		buf_free(&none.body);
	child_last_words(child, &output);
	if (child_stop(child) == 0)
		return true;
	text = output.len > 0 ? buf_cstr(&output) : "no answer";
	return fail(error, "%.*s", (int)strcspn(text, "\n"), text);
}
