#include "jbx-box/project/survey.h"

#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/policy/path.h"
#include "common/spawn/launch.h"
#include "common/spawn/scan.h"
#include "jbx-box/files.h"

/* Whatever lies below a longer path may have none that a mount can name. */
#define DIRECTORY_PATH_MAX 3800

/* What is known of a directory, and so of all that is in it. */
enum zone {
	IN_GIT = 1 << 0,
	IN_DEPENDENCIES = 1 << 1,
	IN_TOOLCHAIN = 1 << 2,
	IN_RUNNABLE = 1 << 3,
	UNSCANNED = IN_GIT | IN_DEPENDENCIES | IN_TOOLCHAIN
};

struct tour {
	struct survey *survey;
	const struct box_plan *plan;
	struct policy_memo *memo;
	struct buf path;         /* in the box */
	struct strlist *changed; /* NULL before the box has run */
};

struct stop {
	int dir;
	const char *name;
	const char *path; /* from the project's root */
	unsigned char type;
	unsigned int zone;
};

static const struct {
	const char *name;
	enum guard_kind kind;
} git_files[] = {
	{ "config", GUARD_REDACT },
	{ "config.worktree", GUARD_REDACT },
	{ "commondir", GUARD_PROTECT }, /* says where the others are */
	{ "hooks", GUARD_PROTECT },
	{ "credentials", GUARD_MASK },
};

static void tour_directory(struct tour *tour, int fd, unsigned int zone);

static void
add_guard(struct survey *survey, enum guard_kind kind, const char *path)
{
	size_t count = 0;

	strlist_add(&survey->guards[kind], path);
	if (kind == GUARD_MASK)
		strmap_put(&survey->masked, span_of(path), true);
	for (kind = 0; kind < GUARD_KIND_COUNT; kind++)
		count += survey->guards[kind].count;
	if (count > GUARDS_MAX)
		fatal("more than %d files to mask or protect one by one; hide "
		      "their directories with --exclude",
		    GUARDS_MAX);
}

/* Before the box runs it is masked; afterwards there is no telling. */
static void
distrust(struct tour *tour)
{
	const char *path = buf_cstr(&tour->path);

	if (tour->changed == NULL)
		add_guard(tour->survey, GUARD_MASK, path);
	else
		strlist_add(tour->changed, path + sizeof(BOX_WORKSPACE));
}

static bool
has(int dir, const char *name)
{
	struct stat st;

	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
}

/* By what git itself takes for one, or would once a missing file was back. */
static bool
in_repository(const struct stop *stop)
{
	static const char usual[] = "/.git/";
	const char *parent = stop->path + strlen(stop->path) -
	    strlen(stop->name) - strlen(usual);

	/* The path is the end of one in the box, so there is that much before
	 * it. */
	return strncasecmp(parent, usual, strlen(usual)) == 0 ||
	    (strcasestr(stop->path, ".git/modules/") != NULL &&
		strstr(stop->path, "/refs/") == NULL) ||
	    (has(stop->dir, "HEAD") &&
		(has(stop->dir, "objects") || has(stop->dir, "commondir")));
}

/* The row of git_files, or -1. */
static int
git_row(const struct stop *stop)
{
	for (size_t i = 0; i < nitems(git_files); i++)
		if (strcasecmp(stop->name, git_files[i].name) == 0 &&
		    in_repository(stop))
			return (int)i;
	return -1;
}

static bool
runs_unasked(const struct tour *tour, const struct stop *stop)
{
	uint64_t itself;

	if (strcasecmp(stop->name, IGNORE_FILE_NAME) == 0)
		return true;
	if (strmap_get(&tour->survey->aliases, span_of(stop->path), &itself) &&
	    (itself || stop->type == DT_LNK))
		return !policy_allows(tour->survey->policy, stop->path);

	/* A link can stand for a directory on the way to something that does.
	 */
	if (stop->type == DT_LNK && strcasecmp(stop->name, ".github") == 0)
		return true;

	/* In a repository, only git_files do. A file named .git leads to one.
	 */
	if ((stop->zone & UNSCANNED) != 0 &&
	    (strcasecmp(stop->name, ".git") != 0 || stop->type == DT_DIR))
		return false;
	return policy_hazard(tour->survey->policy, stop->path) == HAZARD_HOST;
}

/* The reader skipped it, and the box could open it, if only after a chmod. */
static bool
escaped_scan(const struct tour *tour, const struct stop *stop)
{
	const struct project *project = &tour->plan->project;
	const uid_t user = geteuid() == 0 ? project->uid : geteuid();
	const mode_t need = stop->type == DT_DIR ? S_IRUSR | S_IXUSR : S_IRUSR;
	struct stat st;

	if (fstatat(stop->dir, stop->name, &st, AT_SYMLINK_NOFOLLOW) == -1)
		return errno != ENOENT;
	if (st.st_uid == user)
		return (st.st_mode & need) != need;

	/* Root can list what the project's owner can only enter. */
	return geteuid() == 0 && stop->type == DT_DIR &&
	    (st.st_mode & (st.st_gid == project->gid ? S_IRGRP : S_IROTH)) == 0;
}

static bool
must_be_masked(struct tour *tour, const struct stop *stop)
{
	const bool directory = stop->type == DT_DIR;
	enum reason reason;

	/* Even on a read-only mount, these lead to a process of the host's. */
	if (stop->type != DT_REG && !directory)
		return stop->type != DT_LNK;
	if ((stop->zone & UNSCANNED) == 0)
		return escaped_scan(tour, stop);
	if ((stop->zone & IN_TOOLCHAIN) != 0)
		return false;
	reason = policy_hides_next(
	    tour->survey->own_rules, tour->memo, stop->path, directory);
	return reason == REASON_EXCLUDE || reason == REASON_IGNORE_FILE;
}

static void
note_runnable(struct tour *tour, const struct stop *stop)
{
	struct strmap *known = &tour->survey->runnable;
	const char *suffix = strrchr(stop->name, '.');
	autobuf struct buf marks = { 0 };
	uint64_t before;
	struct stat st;

	if (stop->type == DT_DIR ||
	    (suffix != NULL && strcmp(suffix, ".sample") == 0) ||
	    fstatat(stop->dir, stop->name, &st, AT_SYMLINK_NOFOLLOW) == -1)
		return;
	buf_put_u64(&marks, st.st_ino);
	buf_put_u64(&marks, (uint64_t)st.st_size);
	buf_put_u64(&marks, (uint64_t)st.st_ctim.tv_sec);
	buf_put_u64(&marks, (uint64_t)st.st_ctim.tv_nsec);
	if (tour->changed == NULL) {
		strmap_put(
		    known, span_of(stop->path), span_hash(buf_span(&marks)));

	} else if (!strmap_get(known, span_of(stop->path), &before) ||
	    before != span_hash(buf_span(&marks))) {
		strlist_add(tour->changed, stop->path);
	}
}

/* Returns false if it is masked. */
static bool
guard(struct tour *tour, struct stop *stop)
{
	const bool writable = tour->plan->options->sharing == SHARE_WRITE;
	const bool first = tour->changed == NULL;
	enum guard_kind kind = GUARD_KIND_COUNT;
	int row;

	if (first && must_be_masked(tour, stop))
		kind = GUARD_MASK;
	else if ((stop->zone & IN_TOOLCHAIN) != 0)
		return true;
	else if ((row = git_row(stop)) != -1 &&
	    !policy_allows(tour->survey->policy, stop->path))
		kind = git_files[row].kind;
	else if (writable && (stop->zone & IN_RUNNABLE) == 0 &&
	    runs_unasked(tour, stop))
		kind = GUARD_PROTECT;

	if (first && kind != GUARD_KIND_COUNT &&
	    (writable || kind != GUARD_PROTECT))
		add_guard(tour->survey, kind, buf_cstr(&tour->path));
	if (kind == GUARD_PROTECT || kind == GUARD_REDACT)
		stop->zone |= IN_RUNNABLE;
	if (writable && (stop->zone & IN_RUNNABLE) != 0)
		note_runnable(tour, stop);
	return kind != GUARD_MASK;
}

static bool
is_writable(const struct tour *tour, const struct stop *stop)
{
	return tour->plan->options->sharing == SHARE_WRITE &&
	    (stop->zone & IN_TOOLCHAIN) == 0;
}

/* Recursion is bounded by DIRECTORY_PATH_MAX. */
static void
visit(struct tour *tour, struct stop *stop)
{
	struct stat st;

	if (stop->type == DT_UNKNOWN &&
	    fstatat(stop->dir, stop->name, &st, AT_SYMLINK_NOFOLLOW) == 0)
		stop->type = (unsigned char)IFTODT(st.st_mode);
	if (strcasecmp(stop->name, ".git") == 0)
		stop->zone |= IN_GIT;
	if (strcasecmp(stop->name, "node_modules") == 0)
		stop->zone |= IN_DEPENDENCIES;
	if (strmap_get(&tour->survey->masked, buf_span(&tour->path), NULL)) {
		/* A mask has gaps too. */
		if (is_writable(tour, stop) && runs_unasked(tour, stop))
			note_runnable(tour, stop);
		return;
	}
	if (!guard(tour, stop))
		return;
	if (stop->type == DT_REG && tour->changed == NULL &&
	    is_writable(tour, stop) &&
	    fstatat(stop->dir, stop->name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
	    st.st_nlink > 1)
		strlist_add(&tour->survey->linked, stop->path);
	if (stop->type != DT_DIR)
		return;
	if (tour->path.len > DIRECTORY_PATH_MAX)
		distrust(tour);
	else
		tour_directory(
		    tour, open_directory(stop->dir, stop->name), stop->zone);
}

/* Takes over `fd`, which is -1 if the directory would not open. */
static void
tour_directory(struct tour *tour, int fd, unsigned int zone)
{
	const size_t len = tour->path.len;
	const struct dirent *entry;
	DIR *dir;

	if (fd == -1) {
		if (errno != ENOENT)
			distrust(tour);
		return;
	}
	dir = xcheck(fdopendir(fd));
	if (!has(fd, "."))
		distrust(tour);
	while (errno = 0, (entry = readdir(dir)) != NULL) {
		struct stop stop = { fd, entry->d_name, NULL, entry->d_type,
			zone };

		if (strcmp(stop.name, ".") == 0 || strcmp(stop.name, "..") == 0)
			continue;
		buf_printf(&tour->path, "/%s", stop.name);
		stop.path = buf_cstr(&tour->path) +
		    (zone & IN_TOOLCHAIN ? 0 : sizeof(BOX_WORKSPACE));
		visit(tour, &stop);
		tour->path.len = len;
	}
	if (errno != 0)
		distrust(tour);
	closedir(dir);
}

static void
tour_from(struct tour tour, const char *outside, const char *inside,
    unsigned int zone)
{
	const int fd = open_directory(AT_FDCWD, outside);

	if (fd == -1 && errno == ENOTDIR)
		return;
	if (fd == -1 && tour.changed == NULL)
		fatal("cannot list %s: %s", outside, strerror(errno));
	if (fd == -1 || !has(fd, ".")) {
		if (tour.changed != NULL)
			strlist_add(tour.changed, ".");
		cleanup_close(&fd);
		return;
	}
	tour.memo = policy_memo_new();
	buf_add_str(&tour.path, inside);
	tour_directory(&tour, fd, zone);
	policy_memo_free(tour.memo);
	buf_free(&tour.path);
}

static void
add_rules(struct policy *policy, enum rule_kind kind,
    const struct strlist *globs, struct scan *scan)
{
	struct error error;

	for (size_t i = 0; i < globs->count; i++) {
		if (!policy_add(policy, kind, globs->items[i], &error))
			fatal("%s", error.text);
		if (scan != NULL)
			scan_add_rule(scan, kind, globs->items[i]);
	}
}

static void
add_alias(struct survey *survey, const char *path)
{
	strmap_put(&survey->aliases, span_of(path), true);
	for (const char *end = path; (end = strchr(end, '/')) != NULL; end++) {
		const struct span parent = SPAN(path, (size_t)(end - path));

		if (!strmap_get(&survey->aliases, parent, NULL))
			strmap_put(&survey->aliases, parent, false);
	}
}

static void
protect_programs(struct survey *survey, const struct box_plan *plan)
{
	struct strlist paths = { 0 };
	struct error error;

	if (!own_programs(&plan->project, plan->monitor, &paths, &error))
		fatal("%s", error.text);
	for (size_t i = 0; i < paths.count; i++)
		add_alias(survey, paths.items[i]);
	strlist_free(&paths);
}

static void
prescan(struct survey *survey, const struct box_plan *plan)
{
	static const char *const everything[] = { "**", ".git" };
	struct scan scan = { .ignores = survey->own_rules,
		.showing_progress =
		    !plan->options->quiet && isatty(STDERR_FILENO) };
	struct error error;

	if (!spawn_worker(
		&scan.reader, &plan->project, ROLE_READER, false, &error))
		fatal("%s", error.text);
	add_rules(survey->own_rules, RULE_ALLOW,
	    &(struct strlist){ (char **)everything, nitems(everything) }, NULL);
	add_rules(
	    survey->own_rules, RULE_EXCLUDE, &plan->options->exclude, &scan);
	add_rules(survey->policy, RULE_ALLOW, &plan->options->allow, &scan);
	if (!scan_run(&scan, &error))
		fatal("%s", error.text);

	/* A link is only pinned: its name may be all that hides its target. */
	for (size_t i = 0; i < scan.findings.count; i++) {
		const struct finding *finding = &scan.findings.items[i];
		autofree char *path =
		    xasprintf(BOX_WORKSPACE "/%s", finding->path);

		if (finding->reason != REASON_GIT &&
		    finding->reason != REASON_DEPENDENCIES &&
		    finding->reason != REASON_OUTSIDE_LINK)
			add_guard(survey, GUARD_MASK, path);
	}
	for (size_t i = 0; i < scan.runs.count; i++)
		add_alias(survey, scan.runs.items[i]);
	survey->directory_hash = scan.result.hash;
	survey->files = scan.result.files;
	survey->bytes = scan.result.bytes;
	scan_free(&scan);
}

void
survey_take(struct survey *survey, const struct box_plan *plan)
{
	const struct tour tour = { survey, plan };

	*survey = (struct survey){ .policy = policy_new(),
		.own_rules = policy_new() };
	if (plan->options->sharing != SHARE_TOOLS_ONLY) {
		prescan(survey, plan);
		protect_programs(survey, plan);
		tour_from(tour, plan->project.path, BOX_WORKSPACE, 0);
	}

	/* The builder covers these two wherever they show through. */
	strmap_put(&survey->masked, span_of(plan->state.path), true);
	if (!host_path_within(plan->project.path, BOX_WORKSPACE))
		strmap_put(&survey->masked, span_of(plan->project.path), true);
	for (size_t i = 0; i < plan->toolchains.count; i++)
		tour_from(tour, plan->toolchains.items[i],
		    plan->toolchains.items[i], IN_TOOLCHAIN);
	for (enum guard_kind kind = 0; kind < GUARD_KIND_COUNT; kind++)
		strlist_sort(&survey->guards[kind]);
}

void
survey_changes(
    struct survey *survey, const struct box_plan *plan, struct strlist *changed)
{
	tour_from((struct tour){ survey, plan, .changed = changed },
	    plan->project.path, BOX_WORKSPACE, 0);
	strlist_sort(changed);
}

void
survey_free(struct survey *survey)
{
	for (enum guard_kind kind = 0; kind < GUARD_KIND_COUNT; kind++)
		strlist_free(&survey->guards[kind]);
	strlist_free(&survey->linked);
	policy_free(survey->policy);
	policy_free(survey->own_rules);
	strmap_free(&survey->masked);
	strmap_free(&survey->aliases);
	strmap_free(&survey->runnable);
}
