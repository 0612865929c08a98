/* jbx-audit export. */
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/audit/record.h"
#include "common/audit/relay_attestation.h"
#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "jbx-audit/commands.h"
#include "jbx-audit/input.h"

static const struct flag flags[] = {
	{ "contents", NULL,
	    "add the files that the session replaced and wrote" },
	{ NULL },
};

struct output {
	const char *name;
	int fd;
	uint64_t left; /* of the member that is being written */
};

/* An empty file may be what a failed export has left. */
static struct output
open_output(const char *name)
{
	struct output out = { name, STDOUT_FILENO };
	struct stat st;

	if (names_session(name))
		fatal_usage("name the file to write, after the session");
	if (strcmp(name, "-") == 0)
		return out;
	out.fd = open(name, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0600);
	if (out.fd == -1 || fstat(out.fd, &st) == -1)
		fatal_usage("cannot write %s: %s", name, strerror(errno));
	if (st.st_size > 0)
		fatal_usage(
		    "%s exists; remove it, or choose another name", name);
	return out;
}

static void
put(const struct output *out, struct span bytes)
{
	if (!write_all(out->fd, bytes.data, bytes.len))
		fatal_usage("cannot write %s: %s; remove what there is of it",
		    out->name, strerror(errno));
}

static bool
put_piece(void *arg, struct span piece)
{
	struct output *out = arg;

	put(out, piece);
	out->left -= piece.len;
	return true;
}

/* A live session's files grow, so this takes the first `size` bytes. */
static void
put_member(
    struct output *out, const char *name, struct member member, uint64_t size)
{
	autofree char *heading = xasprintf("%s %ju\n", name, (uintmax_t)size);

	put(out, span_of(heading));
	member.in_export = true;
	member.size = out->left = size;
	if (!member_read(&member, put_piece, out) || out->left > 0)
		fatal_usage("cannot read all of %s; remove %s, and try again",
		    member.name, out->name);
}

static void
put_if_there(struct output *out, const char *name, const struct member *member)
{
	struct stat st;

	if (member->name == NULL)
		return;
	if (fstat(member->fd, &st) == -1)
		fatal_usage(
		    "cannot read %s: %s", member->name, strerror(errno));
	put_member(out, name, *member,
	    member->in_export ? member->size : (uint64_t)st.st_size);
}

static void
put_boxes(struct output *out, const struct input *input, json_t *boxes)
{
	maybe_unused const json_t *hash;
	const char *id;

	json_object_foreach (boxes, id, hash) {
		autofree char *name = xasprintf(EXPORT_BOX_PREFIX "%s", id);
		struct member log = input_box_log(input, id);

		put_if_there(out, name, &log);
		input_box_log_close(&log);
	}
}

int
audit_export(int argc, char **argv)
{
	struct cli cli = {
		"usage: jbx-audit export [--contents] [SESSION] FILE\n\n"
		"Write a session's log and attestations to one FILE, or with - to standard\n"
		"output, for someone else to give to verify and show.",
		flags, argc, argv
	};
	autojson json_t *boxes = NULL;
	autoverifier struct verifier verifier = {
		.visit = note_boxes, .arg = &boxes, .quick = true
	};
	struct input input = { .reads_other_logs = true };
	const char *file = NULL;
	bool with_contents = false;
	enum verdict verdict;
	struct output out;

	for (int flag; (flag = cli_next(&cli)) != CLI_END;) {
		if (flag == CLI_OPERAND && file != NULL)
			input_add(&input, file);
		if (flag == CLI_OPERAND)
			file = cli.value;
		else
			with_contents = true;
	}
	if (file == NULL)
		fatal_usage(
		    "name the file to write: jbx-audit export [SESSION] FILE");
	input_choose(&input, NEED_LOG);
	out = open_output(file);
	input_confine(&input, NEED_LOG);
	verdict = input_read(&input, &verifier);
	if (verifier.failed)
		return (int)verdict;

	put(&out, span_of(EXPORT_START));
	put_member(&out, LOG_NAME, input.log, verifier.summary.bytes);
	put_if_there(&out, ATTESTATION_NAME, &input.attestation);
	put_if_there(&out, RELAY_ATTESTATION_NAME, &input.relay_attestation);
	put_boxes(&out, &input, boxes);
	if (with_contents)
		put_if_there(&out, CONTENTS_NAME, &input.contents);
	put(&out, span_of(EXPORT_END));
	print_line_to(stderr, "Exported session %s, with paths %s.",
	    verifier.summary.certificate.session,
	    with_contents ? "and the files' contents" : "but no contents");
	print_line_to(stderr, "To check it: jbx-audit verify --key %s FILE",
	    key_format(&verifier.summary.certificate.identity).text);
	return EXIT_SUCCESS;
}
