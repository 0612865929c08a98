/* jbx-audit prune. It goes by the times of files, and parses nothing. */
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/timestamp.h"
#include "jbx-audit/commands.h"
#include "jbx-audit/sessions.h"

#define DEFAULT_AGE "90d"

enum {
	FLAG_DRY_RUN,
	FLAG_OLDER_THAN
};

static const struct flag flags[] = {
	[FLAG_DRY_RUN] = { "dry-run", NULL,
	    "say what would go, and delete nothing" },
	[FLAG_OLDER_THAN] = { "older-than", "AGE",
	    "a number with s, m, h, d or w (default " DEFAULT_AGE ")" },
	{ NULL },
};

/* In seconds. A unit is required, since a wrong guess would delete too much. */
static int64_t
parse_age(const char *text)
{
	static const struct {
		const char *name;
		int64_t seconds;
	} units[] = { { "s", 1 }, { "m", 60 }, { "h", 3600 }, { "d", 86400 },
		{ "w", 604800 } };
	const size_t digits = strspn(text, "0123456789");

	for (size_t i = 0; digits > 0 && digits <= 9 && i < nitems(units); i++)
		if (strcmp(text + digits, units[i].name) == 0)
			return strtoll(text, NULL, 10) * units[i].seconds;
	fatal_usage(
	    "--older-than takes a whole number with s, m, h, d or w, such as 30d, not %s",
	    text);
}

static bool
is_old(const struct session_dir *dir, int64_t cutoff)
{
	struct stat st;

	return (fstatat(dir->fd, LOG_NAME, &st, 0) == 0 ||
		   fstat(dir->fd, &st) == 0) &&
	    st.st_mtime <= cutoff;
}

/* A session's directory is flat. Sets errno. */
static bool
delete_session(const struct sessions *sessions, const struct session_dir *dir)
{
	DIR *files = opendir(dir->path);
	const struct dirent *file;
	int failure = 0;

	if (files == NULL)
		return false;
	while ((file = readdir(files)) != NULL)
		if (strcmp(file->d_name, ".") != 0 &&
		    strcmp(file->d_name, "..") != 0 &&
		    unlinkat(dir->fd, file->d_name, 0) == -1)
			failure = errno;
	closedir(files);
	errno = failure;
	return failure == 0 &&
	    unlinkat(sessions->fd, dir->id, AT_REMOVEDIR) == 0;
}

/* Returns whether it went, or would. */
static bool
prune_session(
    struct sessions *sessions, const struct session_dir *dir, bool dry_run)
{
	if (!session_dir_lock(dir)) {
		printf("kept %s, which is live\n", dir->id);
		return false;
	}
	if (!dry_run && !delete_session(sessions, dir)) {
		log_warn("cannot delete %s: %s", dir->path, strerror(errno));
		sessions->failed = true;
		return false;
	}
	printf("%s %s\n", dry_run ? "would delete" : "deleted", dir->id);
	return true;
}

int
audit_prune(int argc, char **argv)
{
	struct cli cli = {
		"usage: jbx-audit prune [--older-than AGE] [--dry-run]\n\n"
		"Delete old sessions: their logs, attestations and all that undo needs.",
		flags, argc, argv
	};
	const char *age = DEFAULT_AGE;
	struct sessions sessions;
	struct session_dir dir;
	bool dry_run = false;
	size_t pruned = 0;
	int64_t cutoff;

	for (int flag; (flag = cli_next(&cli)) != CLI_END;) {
		if (flag == FLAG_DRY_RUN)
			dry_run = true;
		else if (flag == FLAG_OLDER_THAN)
			age = cli.value;
		else
			fatal_usage(
			    "prune takes no operand; give an age with --older-than");
	}
	cutoff = (int64_t)(timestamp_now() / 1000000) - parse_age(age);
	if (!sessions_open(&sessions)) {
		puts("There are no sessions yet.");
		return EXIT_SUCCESS;
	}
	while (sessions_next(&sessions, &dir)) {
		if (is_old(&dir, cutoff) &&
		    prune_session(&sessions, &dir, dry_run))
			pruned++;
		session_dir_close(&dir);
	}
	printf("%s %zu of %zu sessions, as older than %s.\n",
	    dry_run ? "Would delete" : "Deleted", pruned, sessions.ids.count,
	    age);
	return sessions_close(&sessions);
}
