#include "jbx-monitor/session/buyer.h"

#include "jbx-monitor/session/approval.h"
#include "jbx-monitor/session/journal.h"
#include "jbx-monitor/session/link.h"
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
undo(struct session *s)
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
	op_set_stage(op, STAGE_APPROVED);
}

static void
show_status(struct session *s)
{
	const struct meter meter = session_meter(s);

	console_status(s->console, &meter);
	others_name(s);
}

static void
while_active(struct session *s, const struct command *command)
{
	switch (command->kind) {
	case CMD_APPROVE:
	case CMD_APPROVE_UNDER:
	case CMD_OVERRIDE:
	case CMD_REJECT:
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
		undo(s);
		break;
	case CMD_DIFF:
		history_show(s);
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
		approval_reject_all(s);
		break;
	case CMD_ABORT:
		session_end(s, END_ABORTED, NULL);
		break;
	case CMD_ALLOW:
		prescan_allow(s, command->text);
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
