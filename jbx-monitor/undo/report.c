#include "jbx-monitor/undo/report.h"

#include "common/base/print.h"

static const char *
verb(const struct undo_report *report, bool removal)
{
	if (report->dry_run)
		return removal ? "would remove " : "would restore";
	return removal ? "removed   " : "restored  ";
}

void
undo_report_step(struct undo_report *report, const struct change *step)
{
	const bool removal = step->after.type == FT_ABSENT;
	const bool directory =
	    (removal ? step->before.type : step->after.type) == FT_DIRECTORY;
	const char *remark = "";

	if (step->after.other_owner)
		remark = ", " UNDO_OWNER_REMARK;
	else if (report->dry_run && directory && removal)
		remark = ", if it is then empty";
	print_line("  %s  %s%s%s", verb(report, removal), step->path,
	    directory ? "/" : "", remark);
	report->undone++;
}

void
undo_report_stray(const struct undo_report *report, const char *path)
{
	print_line("  %s  %s, left by a crash", verb(report, true), path);
}

void
undo_report_left(struct undo_report *report, const char *path, const char *why)
{
	print_line("  %s  %s: %s",
	    report->dry_run ? "would leave  " : "left alone", path, why);
	report->left++;
}

void
undo_report_totals(const struct undo_report *report)
{
	print_line("%zu %s, %zu already as before, %zu left alone.%s",
	    report->undone, report->dry_run ? "to undo" : "undone",
	    report->already, report->left,
	    report->dry_run ? " Nothing was changed." : "");
}
