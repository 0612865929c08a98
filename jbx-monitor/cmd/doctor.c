/* jailbox doctor: can a session run here, and do its walls hold? */
#include <sys/statvfs.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/audit/keys.h"
#include "common/base/cli.h"
#include "common/base/limits.h"
#include "common/base/log.h"
#include "jbx-monitor/cmd/commands.h"
#include "jbx-monitor/doctor/checks.h"
#include "jbx-monitor/options.h"

enum {
	FLAG_JSON,
	FLAG_NETWORK,
	FLAG_GVISOR,
	FLAG_RELAY
};

static const struct flag flags[] = {
	[FLAG_JSON] = { "json", NULL, "print one JSON object" },
	[FLAG_NETWORK] = { "network", NULL,
	    "also contact the relay, and SovGuard if a key is set" },
	[FLAG_GVISOR] = { "gvisor", NULL, "try the workers under gVisor" },
	[FLAG_RELAY] = { "relay", "URL", "the relay that --network contacts" },
	{ NULL },
};

static const char usage[] =
    "usage: jailbox doctor [--json] [--network] [--gvisor] [--relay URL]\n\n"
    "Try each wall against decoys, and check the state directory and the\n"
    "configuration. Exits 0 only if a session can run.";

static void
check_room(struct report *report, const struct state *state)
{
	struct statvfs fs;

	if (access(state->path, W_OK) == -1 || fstatvfs(state->fd, &fs) == -1)
		report_add(report, "state", GRADE_FAILED,
		    "cannot write to %s: %s; set XDG_STATE_HOME to a place you "
		    "can write",
		    state->path, strerror(errno));
	else if (fs.f_blocks > 0 &&
	    (uint64_t)fs.f_bavail * fs.f_frsize < LIMIT_FILE)
		report_add(report, "state", GRADE_FAILED,
		    "%s has no room for logs and saved files; free some, as "
		    "`jbx-audit prune` does",
		    state->path);
	else
		report_add(report, "state", GRADE_OK, "%s", state->path);
}

/* Makes the directory and the key, as a first session would. */
static void
check_state(struct report *report)
{
	struct public_key key;
	struct state state;
	struct error error;

	if (!state_open(&state, true, &error)) {
		report_add(report, "state", GRADE_FAILED, "%s", error.text);
		return;
	}
	check_room(report, &state);
	if (identity_public(&state, true, &key, &error))
		report_add(
		    report, "identity", GRADE_OK, "%s", key_format(&key).text);
	else
		report_add(report, "identity", GRADE_FAILED, "%s", error.text);
	state_close(&state);
}

static void
check_settings(struct report *report, bool network)
{
	struct settings settings = { 0 };
	struct error error;

	if (!settings_resolve(&settings, &error)) {
		report_add(report, "config", GRADE_FAILED, "%s", error.text);
	} else {
		report_add(report, "config", GRADE_OK, "SovGuard is %s",
		    settings.key != NULL ? "on" : "off");
		if (network && settings.key != NULL)
			check_sovguard(report, &settings);
	}
	settings_free(&settings);
}

int
cmd_doctor(int argc, char **argv)
{
	struct cli cli = { usage, flags, argc, argv };
	struct options options = { 0 };
	struct report report = { 0 };
	bool network = false;

	for (int flag; (flag = cli_next(&cli)) != CLI_END;) {
		switch (flag) {
		case FLAG_JSON:
			report.json = true;
			break;
		case FLAG_NETWORK:
			network = true;
			break;
		case FLAG_GVISOR:
			options.gvisor = true;
			break;
		case FLAG_RELAY:
			options.relay = cli.value;
			break;
		default:
			fatal_usage("doctor takes no directory: it makes its "
				    "own decoys");
		}
	}
	if (options.relay != NULL && !network)
		fatal_usage("--relay is contacted only with --network; add it");

	check_walls(&report, options.gvisor);
	check_box(&report);
	check_state(&report);
	check_settings(&report, network);
	if (network)
		check_relay(&report, options_relay(&options));
	return report_finish(&report);
}
