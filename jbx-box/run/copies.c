/*
 * The home is the box's work, and another box may be writing it: no link in it
 * is followed, and no file in it is opened but one that is made here. A
 * confined copier takes the secrets out of each file.
 */
#include "jbx-box/run/copies.h"

#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "common/config/places.h"
#include "common/protocol/box_walk.h"
#include "common/spawn/launch.h"
#include "common/spawn/scan.h"
#include "jbx-box/files.h"
#include "jbx-box/run/agent.h"
#include "jbx-box/run/managers.h"
#include "jbx-box/run/private.h"

/* From the home. See jailbox-agent(5). */
#define RECORD_PATH "%s/../copied/%s"
#define RECORD_VERSION "jailbox copied 1\n"
#define RECORD_MAX MIB(16)

#define FILES_MAX 2000
#define DEPTH_MAX 8
#define WRAPPER_MAX KIB(64)

/* Dotfile managers link a directory or its entries, and nothing deeper. */
#define LINK_DEPTH_MAX 1

struct copying {
	const struct box_plan *plan;
	const struct agent *agent;
	struct child copier;
	struct strlist logins; /* their real paths on the host */
	struct strmap before;  /* the lines of the last record */
	struct strmap seen;    /* paths from the home */
	struct buf record;
};

static bool
give_to_owner(const struct box_plan *plan, int fd)
{
	return geteuid() != 0 ||
	    fchown(fd, plan->project.uid, plan->project.gid) == 0;
}

/* The directory of a path in the home, reached through no link; or -1. */
static int
open_parent(const struct box_plan *plan, const char *path, bool make)
{
	autofree char *copy = xstrdup(path);
	int dir = open_directory(AT_FDCWD, plan->home);

	for (char *rest = copy; dir != -1 && strchr(rest, '/') != NULL;) {
		const char *name = strsep(&rest, "/");
		autoclose const int parent = dir;
		const bool made = make && mkdirat(parent, name, 0700) == 0;

		dir = open_directory(parent, name);
		if (made && dir != -1 && !give_to_owner(plan, dir))
			fatal("cannot give ~/%s to the project's owner: %s",
			    path, strerror(errno));
	}
	return dir;
}

static bool
write_copy(const struct box_plan *plan, const char *path, struct span text,
    mode_t mode)
{
	autoclose const int dir = open_parent(plan, path, true);
	autoclose int fd = -1;

	return dir != -1 &&
	    (unlinkat(dir, basename(path), 0) == 0 || errno == ENOENT) &&
	    (fd = openat(dir, basename(path),
		 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) != -1 &&
	    give_to_owner(plan, fd) && write_all(fd, text.data, text.len);
}

static bool
has_copy(const struct box_plan *plan, const char *path)
{
	autoclose const int dir = open_parent(plan, path, false);
	struct stat st;

	return fstatat(dir, basename(path), &st, AT_SYMLINK_NOFOLLOW) == 0;
}

static struct buf
ask_copier(struct copying *c, const char *path, struct span file)
{
	const struct strlist *omit = &c->agent->values[AGENT_OMIT];
	autobuf struct buf request = { 0 };
	struct words args = { 0 };
	struct msg reply = { 0 };
	struct error error;

	WORDS_ADD(&args, "copier");
	if (omit->count > 0)
		words_add(&args, (const char *const *)omit->items);
	if (c->copier.pid == -1 &&
	    (!spawn_helper(&c->copier, "jbx-sandbox", &c->plan->project,
		 args.list, NULL, 0, &error) ||
		!child_await(&c->copier, &error)))
		fatal("%s", error.text);
	free(args.list);
	buf_put_string(&request, path);
	buf_put_bytes(&request, file);
	if (!msg_send(c->copier.fd, MSG_CLEAN_COPY, 0, &request) ||
	    !child_receive(&c->copier, &reply, now_ms() + READER_PATIENCE_MS) ||
	    reply.type != MSG_CLEANED_COPY)
		fatal("cannot copy ~/%s: the copier died", path);
	return reply.body;
}

static bool
copy_file(struct copying *c, const char *source, const char *path, mode_t mode,
    struct error *error)
{
	autobuf struct buf file = { 0 };
	autobuf struct buf reply = { 0 };
	struct cursor in;
	struct span text;
	const char *note;
	bool usable;

	if (!read_real_file(source, STAND_IN_MAX, &file))
		return fail(error, "%s",
		    errno == EFBIG ? "it is over 1 MiB" : strerror(errno));
	reply = ask_copier(c, path, buf_span(&file));
	in = cursor_over(buf_span(&reply));
	usable = cursor_bool(&in);
	note = cursor_string(&in, LIMIT_NOTE);
	text = cursor_bytes(&in, STAND_IN_MAX);
	if (!cursor_end(&in))
		fatal("cannot copy ~/%s: the copier broke the protocol", path);
	if (!usable)
		return fail(error, "%s", note);
	if (!write_copy(c->plan, path, text, 0600 | (mode & S_IXUSR)))
		return fail(error, "%s in %s",
		    errno == ENOTDIR ? "a link or a file is in the way" :
				       strerror(errno),
		    c->plan->home);
	if (note[0] != '\0' && !c->plan->options->quiet)
		log_warn("the box's ~/%s leaves out %s", path, note);
	return true;
}

static void
update_file(struct copying *c, const char *source, const char *path,
    const struct stat *st)
{
	autofree char *line = xasprintf("%ju.%jd.%jd.%ld %s",
	    (uintmax_t)st->st_ino, (intmax_t)st->st_size,
	    (intmax_t)st->st_ctim.tv_sec, (long)st->st_ctim.tv_nsec, path);
	struct error error;

	if ((!strmap_get(&c->before, span_of(line), NULL) ||
		!has_copy(c->plan, path)) &&
	    !copy_file(c, source, path, st->st_mode, &error)) {
		log_warn("~/%s is not copied: %s", path, error.text);
		return;
	}
	strmap_put(&c->seen, span_of(path), true);
	buf_printf(&c->record, "%s\n", line);
}

/* Why `source`, whose real path is `real`, must stay outside; or NULL. */
static const char *
objection(const struct copying *c, const char *source, const char *real)
{
	/* A box may have chosen where a link in either of these leads. */
	if (path_leads_through(source, c->plan->project.path) ||
	    path_leads_through(source, c->plan->state.path))
		return "a box could have written it";
	for (size_t i = 0; i < c->logins.count; i++)
		if (host_path_within(c->logins.items[i], real))
			return "it leads to a login, or to the history beside it";
	return private_objection(c->plan, real);
}

static void
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX bounds it. */
update_tree(struct copying *c, const char *source, const char *path, int depth)
{
	autofree char *real = realpath(source, NULL);
	struct strlist names = { 0 };
	const char *why;
	struct stat st;

	if (real == NULL || stat(real, &st) == -1 || depth > DEPTH_MAX ||
	    c->seen.count == FILES_MAX || strchr(path, '\n') != NULL ||
	    (depth > LINK_DEPTH_MAX && strcmp(real, source) != 0))
		return;
	if ((why = objection(c, source, real)) != NULL)
		log_warn("~/%s is not copied: %s", path, why);
	else if (S_ISREG(st.st_mode))
		update_file(c, real, path, &st);
	else if (S_ISDIR(st.st_mode) && !list_names(AT_FDCWD, real, &names))
		log_warn("~/%s is not copied: %s", path, strerror(errno));
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		autofree char *from = xasprintf("%s/%s", real, name);
		autofree char *to = xasprintf("%s/%s", path, name);

		if (name[0] != '.' && strcmp(name, "node_modules") != 0)
			update_tree(c, from, to, depth + 1);
	}
	strlist_free(&names);
}

static void
update(struct copying *c, const char *path)
{
	autofree char *source =
	    users_path(path, &c->agent->values[AGENT_RELOCATE]);

	update_tree(c, source, path, 0);
}

/* A login that is not there still marks the agent's own directory. */
static void
add_logins(struct copying *c, const struct agent *agent)
{
	const struct strlist *pairs = &agent->values[AGENT_LOGIN];
	struct strlist trail = { 0 };

	for (size_t i = 0; i < pairs->count; i += 2) {
		autofree char *path =
		    users_path(pairs->items[i], &agent->values[AGENT_RELOCATE]);

		strlist_add(&c->logins, path_trail(&trail, path));
	}
	strlist_free(&trail);
}

/* Of every agent, since people link one's settings to another's. */
static void
find_logins(struct copying *c)
{
	struct strlist names = { 0 };

	agent_names(&names);
	for (size_t i = 0; i < names.count; i++) {
		struct agent agent;
		struct error error;

		if (agent_load(&agent, names.items[i], &error))
			add_logins(c, &agent);
		agent_free(&agent);
	}
	strlist_free(&names);
}

/* A script that is shared by itself is often a wrapper that sets a key. */
static void
check_wrapper(struct copying *c)
{
	const char *program = c->plan->found.agent;
	autofree char *real = program != NULL ? realpath(program, NULL) : NULL;
	autobuf struct buf file = { 0 }, reply = { 0 };
	struct cursor in;

	if (real == NULL || !strlist_has(&c->plan->view.read_only, real) ||
	    strlist_has(&c->plan->toolchains, real) ||
	    !read_real_file(real, WRAPPER_MAX, &file) ||
	    strncmp(buf_cstr(&file), "#!", 2) != 0)
		return;
	reply = ask_copier(c, "wrapper.sh", buf_span(&file));
	in = cursor_over(buf_span(&reply));
	if (!cursor_bool(&in) || cursor_string(&in, LIMIT_NOTE)[0] != '\0')
		fatal("%s seems to hold a key, which the box could read; set "
		      "the key in your environment instead, or add the script "
		      "as it is with --ro",
		    real);
}

/* Without a record that can be read, every file is copied again. */
static void
read_record(struct strlist *lines, const char *path)
{
	autobuf struct buf text = { 0 };
	char *rest;

	if (!read_file(path, RECORD_MAX, &text) ||
	    strncmp(buf_cstr(&text), RECORD_VERSION, strlen(RECORD_VERSION)) !=
		0)
		return;
	rest = (char *)text.data + strlen(RECORD_VERSION);
	while (strchr(rest, '\n') != NULL)
		strlist_add(lines, strsep(&rest, "\n"));
}

static void
remove_if_gone(const struct copying *c, const char *line)
{
	const char *blank = strchr(line, ' ');
	const char *path = blank != NULL ? blank + 1 : "";
	autoclose int dir = -1;

	if (!strmap_get(&c->seen, span_of(path), NULL) &&
	    (dir = open_parent(c->plan, path, false)) != -1)
		unlinkat(dir, basename(path), 0);
}

void
copies_update(const struct box_plan *plan)
{
	struct copying c = { plan, plan->options->agent_file, { -1, -1, -1 } };
	const struct strlist *paths = &c.agent->values[AGENT_COPY];
	autofree char *record =
	    xasprintf(RECORD_PATH, plan->home, plan->options->agent);
	struct strlist lines = { 0 };

	read_record(&lines, record);
	for (size_t i = 0; i < lines.count; i++)
		strmap_put(&c.before, span_of(lines.items[i]), true);
	check_wrapper(&c);
	find_logins(&c);
	buf_add_str(&c.record, RECORD_VERSION);
	for (const char *const *path = manager_settings;
	     *path != NULL && !plan->options->no_toolchains; path++)
		update(&c, *path);
	for (size_t i = 0; i < paths->count; i++)
		update(&c, paths->items[i]);
	if (c.seen.count == FILES_MAX)
		log_warn("only the first %d files of settings are copied",
		    FILES_MAX);
	child_stop(&c.copier);
	for (size_t i = 0; i < lines.count; i++)
		remove_if_gone(&c, lines.items[i]);
	if (!make_parents(record) || !write_file(record, buf_span(&c.record)))
		fatal("cannot write %s: %s", record, strerror(errno));
	strlist_free(&lines);
	strlist_free(&c.logins);
	strmap_free(&c.before);
	strmap_free(&c.seen);
	buf_free(&c.record);
}
