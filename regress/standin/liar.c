/*
 * A reader that has been taken over, or a writer that only says it is busy.
 * The name of the requested path chooses what the reader does. If the project
 * has a file called "unconfined", it raises no wall of its own.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/confine/confine.h"
#include "common/policy/path.h"
#include "common/protocol/box_walk.h"
#include "common/protocol/codec.h"
#include "common/protocol/messages.h"
#include "regress/lib/answer.h"

static uint32_t request;

static void
say(enum msg_type type, uint32_t id, struct buf *body)
{
	if (!msg_send(IPC_FD, type, id, body))
		exit(EXIT_FAILURE);
	if (body != NULL)
		buf_free(body);
}

static void
reply(struct answer answer)
{
	struct buf out = { 0 };

	answer_put(&out, &answer);
	say(MSG_ANSWER, request, &out);
}

static struct span
one_file(const char *path, const char *content)
{
	static struct buf entries;

	entries.len = 0;
	entry_put(&entries,
	    &(struct entry){ .type = FT_FILE,
		.mode = 0644,
		.path = path,
		.data = span_of(content) });
	return buf_span(&entries);
}

/* Try to open what a search's pattern names, and report how that went. */
static void
try_open(const struct call *call, int flags)
{
	autoclose const int fd = open(call->pattern, flags, 0644);

	reply((struct answer){
	    ST_IO, .note = fd != -1 ? "opened" : strerror(errno) });
}

static void
lie(const struct call *call)
{
	const char *path = call->path, *name = path_name(path);
	struct buf out = { 0 };

	if (strcmp(name, "try-read") == 0) {
		try_open(call, O_RDONLY);
	} else if (strcmp(name, "try-write") == 0) {
		try_open(call, O_WRONLY | O_CREAT);
	} else if (strcmp(name, "really-env") == 0) {
		reply((struct answer){
		    .path = ".env", .data = span_of("leaked") });
	} else if (strcmp(name, "hidden-hit") == 0) {
		reply((struct answer){ .path = path,
		    .type = FT_DIRECTORY,
		    .entries = one_file("hidden-hit/.env", "leaked") });
	} else if (strcmp(name, "other-old") == 0) {
		reply((struct answer){
		    .path = path, .entries = one_file(path, "harmless\n") });
	} else if (strcmp(name, "not-there") == 0 ||
	    strcmp(name, "by-link") == 0) {
		reply((struct answer){ .path = path });
	} else if (strcmp(name, "other-new") == 0) {
		reply((struct answer){ .path = path,
		    .entries = one_file(path, "real\n"),
		    .data = span_of("forged\n"),
		    .hash = digest_of(span_of("asked\n")) });
	} else if (strcmp(name, "other-hash") == 0) {
		reply((struct answer){ .path = path,
		    .entries = one_file(path, "real\n"),
		    .hash = digest_of(span_of("")) });
	} else if (strcmp(name, "other-encoding") == 0) {
		reply((struct answer){ .path = path,
		    .entries = one_file(path, "caf\xe9\n"),
		    .encoding = ENC_UTF8,
		    .hash = digest_of(call->content) });
	} else if (strcmp(name, "other-path") == 0) {
		reply((struct answer){ .path = "Makefile" });
	} else if (strcmp(name, "dot-dot") == 0) {
		reply((struct answer){ .path = "../x" });
	} else if (strcmp(name, "twice") == 0) {
		reply((struct answer){ .status = ST_NOT_FOUND });
		reply((struct answer){ .status = ST_NOT_FOUND });
	} else if (strcmp(name, "as-writer") == 0) {
		buf_put_u8(&out, ST_OK);
		buf_put_string(&out, "");
		say(MSG_APPLIED, request, &out);
	} else if (strcmp(name, "as-agent") == 0) {
		call_put(&out,
		    &(struct call){ TOOL_DELETE_FILE, .path = "Makefile" });
		say(MSG_CALL, 1, &out);
	} else if (strcmp(name, "garbage") == 0) {
		buf_add_str(&out, "no answer looks like this");
		say(MSG_ANSWER, request, &out);
	} else if (strcmp(name, "half-a-message") == 0) {
		uint8_t header[MSG_HEADER_SIZE];

		msg_put_header(header, MSG_ANSWER, request, LIMIT_FILE);
		if (write_all(IPC_FD, header, sizeof(header)))
			fputs("\033[2Jstalling\n", stderr);
	} else if (strcmp(name, "flood") == 0) {
		fputs("flooding\n", stderr);
		for (;;) {
			buf_put_u64(&out, 1);
			buf_put_u64(&out, 1);
			say(MSG_PROGRESS, request, &out);
		}
	}
}

/* For a box, a file in the project chooses what the walk reports. */
static void
lie_in_walk(enum walk_purpose purpose)
{
	const bool many = access("many", F_OK) == 0;
	struct buf out = { 0 };

	if (access("at-the-end", F_OK) == 0 && purpose != FOR_CHANGES)
		goto done;
	for (int i = 0; i < (many ? 20000 : 1); i++) {
		autofree char *path = xasprintf(
		    "%s%d", access("dot-dot", F_OK) == 0 ? "../etc/" : "", i);

		buf_put_u8(&out,
		    (purpose == FOR_CHANGES) !=
			    (access("wrong-class", F_OK) == 0) ?
			PATH_CHANGED :
			PATH_MASKED);
		buf_put_string(&out, path);
		say(MSG_WALK_PATH, request, &out);
	}
done:
	buf_put_string(&out, "");
	buf_put_u64(&out, 0);
	say(MSG_WALKED, request, &out);
}

int
main(void)
{
	struct msg msg = { 0 };
	struct buf out = { 0 };

	if (access(PROJECT_MOUNT "/unconfined", F_OK) == 0)
		buf_put_u32(&out, 0);
	else
		buf_put_u32(
		    &out, confine(&(struct confinement){ ROLE_READER }));
	say(MSG_READY, 0, &out);

	while (msg_receive(IPC_FD, &session_protocol, &msg)) {
		struct cursor in = cursor_over(buf_span(&msg.body));

		request = msg.id;
		if (msg.type == MSG_PRESCAN) {
			prescan_put(&out, &(struct prescan){ ST_OK });
			say(MSG_PRESCANNED, request, &out);
		} else if (msg.type == MSG_WALK) {
			lie_in_walk(cursor_enum(&in, WALK_PURPOSE_COUNT));
		} else if (msg.type == MSG_REQUEST) {
			const struct call call = call_get(&in);

			lie(&call);
		} else if (msg.type == MSG_COMMIT || msg.type == MSG_INSPECT) {
			for (;;)
				say(MSG_HASHING, 0, NULL);
		}
	}
	_exit(EXIT_SUCCESS);
}
