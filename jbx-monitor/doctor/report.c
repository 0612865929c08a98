#include "jbx-monitor/doctor/report.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/escape.h"
#include "common/base/jsonw.h"
#include "common/base/log.h"

static const struct {
	const char *json;
	const char *text;
} grades[] = {
	[GRADE_OK] = { "ok", "ok" },
	[GRADE_NOTE] = { "note", "note" },
	[GRADE_FAILED] = { "failed", "FAILED" },
};

void
report_add(struct report *report, const char *name, enum grade grade,
    const char *fmt, ...)
{
	autobuf struct buf text = { 0 };
	autobuf struct buf shown = { 0 };
	va_list ap;

	va_start(ap, fmt);
	buf_vprintf(&text, fmt, ap);
	va_end(ap);
	report->failures += grade == GRADE_FAILED;

	if (report->json) {
		buf_printf(&report->checks,
		    "%s\n{\"name\":\"%s\",\"status\":\"%s\",\"detail\":",
		    report->checks.len > 0 ? "," : "", name,
		    grades[grade].json);
		jsonw_string(&report->checks, buf_span(&text));
		buf_add_str(&report->checks, "}");
		return;
	}
	escape_line(&shown, buf_span(&text));
	printf("%-6s %-21s %s\n", grades[grade].text, name, buf_cstr(&shown));
	fflush(stdout);
}

int
report_finish(struct report *report)
{
	const unsigned int failures = report->failures;

	if (report->json)
		printf("{\"ok\":%s,\"checks\":[%s\n]}\n",
		    failures == 0 ? "true" : "false",
		    buf_cstr(&report->checks));
	else if (failures == 0)
		printf("\nA session can run.\n");
	else
		printf("\n%u %s failed. Fix %s before you start a session.\n",
		    failures, failures == 1 ? "check" : "checks",
		    failures == 1 ? "it" : "them");
	buf_free(&report->checks);
	if (fflush(stdout) == EOF || ferror(stdout))
		fatal("cannot write to standard output");
	return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
