/* jailbox box DIR: a box from its command line to its sealed log. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/spawn/launch.h"
#include "jbx-box/builder/builder.h"
#include "jbx-box/net/sockets.h"
#include "jbx-box/protocol.h"
#include "jbx-box/report.h"
#include "jbx-box/supervisor.h"

#define EXIT_SIGNALLED 128

static void
start_gateway(struct box *box, int handover)
{
	const struct box_options *options = box->plan.options;
	const struct strlist *const lists[] = { &options->hosts,
		&options->exceptions };
	struct words args = { 0 };
	struct error error;

	WORDS_ADD(&args, "gateway");
	for (size_t i = 0; i < nitems(lists); i++)
		if (lists[i]->count > 0)
			words_add(&args, (const char *const *)lists[i]->items);
	if (!spawn_helper(&box->gateway, "jbx-box", &box->plan.project,
		args.list, &handover, 1, &error))
		fatal("%s", error.text);
	free(args.list);
}

/* They get ready while the reader scans, and before there is a key to inherit.
 */
static void
start_children(struct box *box)
{
	int ends[2] = { -1, -1 };
	struct error error;

	box->gateway = (struct child){ -1, -1, -1 };
	if (!box->plan.options->offline &&
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == -1)
		fatal("cannot make a socket: %s", strerror(errno));
	if (!builder_start(&box->builder, &box->plan, ends[0], &error))
		fatal("%s", error.text);
	if (ends[1] != -1)
		start_gateway(box, ends[1]);
	cleanup_close(&ends[0]);
	cleanup_close(&ends[1]);
}

static void
publish(struct box *box)
{
	const struct box_options *options = box->plan.options;

	for (size_t i = 0; i < options->npublished; i++) {
		const struct endpoint here = { ip_of("127.0.0.1"),
			options->published[i] };

		if ((box->published[i] = socket_listen(&here, SOCK_STREAM)) ==
		    -1)
			fatal("cannot publish port %u: %s; choose another",
			    here.port, strerror(errno));
	}
}

/* If the builder has failed, the supervisor will find out why. */
static bool
send_guards(const struct box *box)
{
	autobuf struct buf body = { 0 };

	for (enum guard_kind kind = 0; kind < GUARD_KIND_COUNT; kind++) {
		const struct strlist *paths = &box->survey.guards[kind];

		for (size_t i = 0; i < paths->count; i++, body.len = 0) {
			buf_put_u8(&body, (uint8_t)kind);
			buf_put_string(&body, paths->items[i]);
			if (!msg_send(box->builder.fd, MSG_BOX_GUARD, 0, &body))
				return false;
		}
	}
	return msg_send(box->builder.fd, MSG_BOX_BUILD, 0, NULL);
}

/* Returns the exit status. */
static int
conclude(struct box *box, const struct outcome *outcome)
{
	const struct box_options *options = box->plan.options;
	const bool failed = outcome->error.text[0] != '\0';
	const char *ending = outcome->signal != 0 ? "aborted" : "closed";
	struct strlist hazards = { 0 };
	bool sealed;

	if (options->sharing == SHARE_WRITE)
		survey_changes(&box->survey, &box->plan, &hazards);
	sealed = box_journal_seal(&box->journal, outcome->status, &hazards,
	    failed ? "failed" : ending, outcome->error.text);
	if (failed || !sealed)
		log_warn(
		    "%s", (failed ? outcome->error : box->journal.error).text);
	else if (!options->quiet)
		report_end(&box->journal, !options->offline);
	report_hazards(&hazards);
	strlist_free(&hazards);
	if (failed || !sealed)
		return EXIT_FAILURE;
	return outcome->signal != 0 ? EXIT_SIGNALLED + outcome->signal :
				      outcome->status;
}

int
box_main(int argc, char **argv)
{
	struct box_options options;
	struct outcome outcome;
	struct box box;
	int status;

	box_options_parse(&options, argc, argv);
	box_plan_make(&box.plan, &options, argv[0]);
	publish(&box);
	start_children(&box);
	raise_descriptor_limit();
	survey_take(&box.survey, &box.plan);
	send_guards(&box);
	if (box.gateway.pid != -1 && !child_await(&box.gateway, &outcome.error))
		fatal("%s", outcome.error.text);
	command_make(&box.command, &box.plan);
	box_journal_open(&box.journal, &box.plan, &box.survey);
	if (!options.quiet)
		report_start(&box.plan, &box.survey);

	supervise(&box, &outcome);
	status = conclude(&box, &outcome);

	box_journal_close(&box.journal);
	command_free(&box.command);
	survey_free(&box.survey);
	box_plan_free(&box.plan);
	box_options_free(&options);
	return status;
}
