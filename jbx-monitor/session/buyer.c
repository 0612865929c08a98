#include "jbx-monitor/session/buyer.h"

#include "jbx-monitor/session/approval.h"
#include "jbx-monitor/session/completion.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/link.h"
#include "jbx-monitor/session/remembered.h"
#include "jbx-monitor/session/session.h"

static void
set_paused(struct session *s, bool paused)
{
	if (paused != s->paused_by_buyer) {
		s->paused_by_buyer = paused;
		journal_text(s, paused ? "pause" : "resume", "by", "buyer");
	}
	link_pause(s);
	if (paused)
		console_notice(s->console, NOTICE_INFO,
		    "Paused: new calls are refused until you type resume.");
	else
		console_notice(s->console, NOTICE_INFO, "%s",
		    s->paused_by_relay ?
			"Resumed, once the relay lifts its own pause." :
			"Resumed.");
}

static void
extend(struct session *s, enum quota quota, uint64_t amount)
{
	uint64_t *limit = &s->rights.limits[quota];

	*limit = amount >= UNLIMITED - *limit ? UNLIMITED : *limit + amount;
	if (!journal_limits(s))
		return;
	console_notice(s->console, NOTICE_INFO, "The limit on %s is now %s.",
	    quota_name(quota), quota_format(quota, *limit).text);
	session_check_deadline(s);
}

static void
undo(struct session *s, const char *path)
{
	struct op *op;

	if (s->rights.mode == MODE_READ_ONLY) {
		console_notice(s->console, NOTICE_INFO,
		    "The session is read-only, so "
		    "nothing can be undone from here.");
		return;
	}
	op = op_new(s, ORIGIN_UNDO, TOOL_UNKNOWN, ".");
	op->operation = OP_WRITE;
	if (strcmp(path, ".") != 0)
		op->undo_under = xstrdup(path);
	op_set_stage(op, STAGE_APPROVED);
}

static void
show_status(struct session *s)
{
	const struct meter meter = session_meter(s);

	console_status(s->console, &meter);
	others_name(s);
}

/* Carry out a command that takes a path; with none, it means the project. */
static void
with_path(struct session *s, const struct command *command)
{
	autofree char *path = NULL;

	if (project_relative(s->project, command->text, &path) != ST_OK)
		console_notice(s->console, NOTICE_WARNING,
		    "%s is not a path in the project.", command->text);
	else if (command->kind == CMD_ALLOW)
		prescan_allow(s, path);
	else if (command->kind == CMD_ALWAYS_ALLOW)
		remembered_add(s, path);
	else if (command->kind == CMD_FORGET)
		remembered_forget(s, path);
	else if (command->kind == CMD_HIDE)
		prescan_hide_path(s, path);
	else if (command->kind == CMD_REVOKE)
		approval_revoke(s, path);
	else if (command->kind == CMD_UNDO)
		undo(s, path);
	else
		history_show(s, path, command->kind == CMD_DIFF_STAT);
}

static void
while_active(struct session *s, const struct command *command)
{
	switch (command->kind) {
	case CMD_APPROVE:
	case CMD_APPROVE_UNDER:
	case CMD_OVERRIDE:
	case CMD_REJECT:
	case CMD_REJECT_ALL:
	case CMD_TAKE_HUNKS:
	case CMD_SKIP:
	case CMD_REFRESH:
		approval_answer(s, command);
		break;
	case CMD_ACCEPT:
		session_end(s, END_ACCEPTED, NULL);
		break;
	case CMD_PAUSE:
	case CMD_RESUME:
		set_paused(s, command->kind == CMD_PAUSE);
		break;
	case CMD_UNDO:
	case CMD_DIFF:
	case CMD_DIFF_STAT:
	case CMD_REVOKE:
		with_path(s, command);
		break;
	case CMD_EXTEND:
		extend(s, command->quota, command->amount);
		break;
	default:
		break;
	}
}

void
buyer_command(void *arg, const struct command *command)
{
	struct session *s = arg;

	if (s->phase >= PHASE_ENDING)
		return;
	switch (command->kind) {
	case CMD_PROCEED:
		s->prescan.confirmed = true;
		break;
	case CMD_END_OF_INPUT:
		/* With no buyer, all that the pre-scan found stays hidden. */
		s->prescan.confirmed = true;
		s->buyer_present = false;
		approval_reject_all(s, "the console's input ended");
		break;
	case CMD_ABORT:
		session_end(s, END_ABORTED, NULL);
		break;
	case CMD_ALLOW:
	case CMD_ALWAYS_ALLOW:
	case CMD_FORGET:
	case CMD_HIDE:
		with_path(s, command);
		break;
	case CMD_LIST_ALLOWED:
		remembered_list(s);
		break;
	case CMD_COMPLETE:
		completion_begin(s, command);
		break;
	case CMD_HANG_UP:
		session_hang_up(s);
		break;
	case CMD_STATUS:
		show_status(s);
		break;
	case CMD_REPORT:
		sovguard_report(s);
		break;
	default:
		if (s->phase == PHASE_ACTIVE)
			while_active(s, command);
		else
			console_notice(s->console, NOTICE_WARNING,
			    "The session has not begun yet.");
	}
	session_advance(s);
}
