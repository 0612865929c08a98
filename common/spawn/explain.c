/* Why a child did not start, from what it or bubblewrap printed. */
#include <string.h>

#include "common/base/escape.h"
#include "common/spawn/spawn.h"

#define QUOTE_MAX 400

static const char restricted[] =
    "this host restricts user namespaces, as AppArmor does on Ubuntu 24.04 "
    "and later; install the profile that lets Jailbox use them "
    "(contrib/apparmor/jailbox; see jbx-sandbox(8))";
static const char denied[] =
    "this host denies user namespaces; in a container, run Jailbox on the "
    "host or give the container a seccomp profile that allows them; on a host, "
    "set the sysctl kernel.unprivileged_userns_clone to 1";
static const char exhausted[] =
    "this host allows no more namespaces; raise the sysctl "
    "user.max_user_namespaces, or run Jailbox outside this container";
static const char no_mounts[] =
    "this host denies mounts in a user namespace, as a container's AppArmor "
    "or SELinux policy does; run Jailbox on the host, or allow them for the "
    "container";
static const char old[] =
    "this bubblewrap is too old; install version 0.4 or later";
static const char set_uid[] =
    "a set-uid bubblewrap cannot raise the walls; install the ordinary one and "
    "allow user namespaces";
static const char gvisor[] =
    "gVisor did not start; upgrade runsc, or leave out --gvisor";

/* The first row whose text occurs in the output. */
static const struct {
	const char *symptom;
	const char *explanation;
} causes[] = {
	{ "bwrap: setting up uid map", restricted },
	{ "bwrap: loopback: Failed RTM_", restricted },
	{ "bwrap: error writing to setgroups", restricted },
	{ "cannot take up the box's namespaces", restricted },
	{ "namespaces exceeded", exhausted },
	{ "namespace failed: No space left", exhausted },
	{ "bwrap: No permissions to creat", denied },
	{ "bwrap: Creating new namespace failed", denied },
	{ "creating the box's namespace failed", denied },
	{ "bwrap: Failed to make / slave", no_mounts },
	{ "bwrap: Failed to mount tmpfs", no_mounts },
	{ "bwrap: pivot_root", no_mounts },
	{ "bwrap: Can't mount proc", no_mounts },
	{ "bwrap: Unknown option", old },
	{ "setuid mode", set_uid },
	{ "setuid use of bubblewrap", set_uid },
	{ "running container", gvisor },
	{ "Error executing inside namespace", gvisor },
	{ "runsc", gvisor },
	{ "cannot enter the project",
	    "the project's owner cannot enter it; check its permissions" },
	{ "error while loading shared libraries",
	    "a helper's library is missing, or is not under /usr; install it "
	    "from your distribution" },
	{ "seccomp: forbidden system call",
	    "a helper made a system call that its filter forbids; please report "
	    "this, with your distribution and architecture" },
};

void
spawn_explain(const char *output, struct error *error)
{
	autobuf struct buf quote = { 0 };
	const char *line = output;
	const char *explanation = NULL;
	size_t len;

	for (size_t i = 0; i < nitems(causes) && explanation == NULL; i++) {
		const char *found = strstr(output, causes[i].symptom);

		if (found == NULL)
			continue;
		explanation = causes[i].explanation;
		for (line = found; line > output && line[-1] != '\n';)
			line--;
	}
	line += strspn(line, "\n");
	len = strcspn(line, "\n");
	escape_line(&quote, SPAN(line, len < QUOTE_MAX ? len : QUOTE_MAX));

	if (explanation != NULL)
		fail(error, "%s [%s]", explanation, buf_cstr(&quote));
	else if (len > 0)
		fail(error, "a helper did not start: %s", buf_cstr(&quote));
	else
		fail(error,
		    "a helper ended without a word as it started; run "
		    "`jailbox doctor`");
}
