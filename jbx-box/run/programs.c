#include "jbx-box/run/programs.h"

#include <sys/stat.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/config/places.h"
#include "common/spawn/launch.h"
#include "jbx-box/files.h"
#include "jbx-box/run/managers.h"
#include "jbx-box/run/private.h"
#include "jbx-box/toolchains.h"

#define PACKAGES "/node_modules/"
#define FIRST_LINE_MAX 255 /* of a script, as for the kernel */
#define NPMRC_MAX KIB(64)

/* What an interpreter needs of its prefix. */
#define PREFIX_PARTS "{bin,include,lib,lib64,libexec,pyvenv.cfg}"

static void
add_once(struct strlist *list, const char *item)
{
	if (!strlist_has(list, item))
		strlist_add(list, item);
}

static void
add_users_path(struct strlist *dirs)
{
	const char *path = getenv("PATH");
	autofree char *copy = xstrdup(path != NULL ? path : "");

	for (char *rest = copy, *dir; (dir = strsep(&rest, ":")) != NULL;)
		if (dir[0] == '/')
			strlist_add(dirs, dir);
}

/* What `npm config set prefix` has written. */
static void
add_npm_prefix(struct strlist *dirs, const char *project)
{
	autofree char *path = users_path(".npmrc", NULL);
	autofree char *dir = NULL;
	autobuf struct buf text = { 0 };
	char *value;

	buf_add_str(&text, "\n");
	if ((project != NULL && path_leads_through(path, project)) ||
	    !read_file(path, NPMRC_MAX, &text) ||
	    (value = strstr(buf_cstr(&text), "\nprefix=")) == NULL)
		return;
	value += strlen("\nprefix=");
	value[strcspn(value, "\r\n")] = '\0';
	dir = strncmp(value, "~/", 2) == 0 ? users_path(value + 2, NULL) :
					     xstrdup(value);
	if (dir[0] == '/')
		add_matches(dirs, dir, "bin");
}

/* Where installers put programs, whether or not it is on PATH. */
static void
add_usual_places(
    struct strlist *dirs, const struct agent *agent, const char *project)
{
	const struct strlist *locations = &agent->values[AGENT_LOCATION];
	autofree char *local = users_path(".local/bin", NULL);

	strlist_add(dirs, local);
	for (size_t i = 0; i < locations->count; i++) {
		autofree char *dir = users_path(
		    locations->items[i], &agent->values[AGENT_RELOCATE]);

		add_matches(dirs, dir, "{.,bin}");
	}
	add_npm_prefix(dirs, project);
	for (const struct manager *m = managers; m->name != NULL; m++) {
		autofree char *root = manager_root(m);
		autofree char *bins = NULL;

		if (root == NULL || m->prefixes == NULL)
			continue;
		bins = xasprintf("%s/bin", m->prefixes);
		add_matches(dirs, root, bins);
	}
	strlist_add(dirs, "/usr/local/bin");
	strlist_add(dirs, "/usr/bin");
}

/* A shim knows what to be by its name, so only the directory is resolved. */
static char *
search(const struct strlist *dirs, const char *name, const char *project)
{
	for (size_t i = 0; i < dirs->count; i++) {
		autofree char *path = xasprintf("%s/%s", dirs->items[i], name);
		autofree char *dir = NULL;
		struct stat st;

		if (stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
		    access(path, X_OK) == 0 &&
		    (project == NULL || !path_leads_through(path, project)) &&
		    (dir = realpath(dirs->items[i], NULL)) != NULL)
			return xasprintf("%s/%s", dir, name);
	}
	return NULL;
}

/* On PATH, else `beside` if that is not NULL, else in the usual places. */
static char *
locate(const char *name, const char *beside, const struct agent *agent,
    const char *project)
{
	struct strlist dirs = { 0 };
	char *path;

	add_users_path(&dirs);
	if (beside != NULL)
		strlist_add(&dirs, beside);
	if ((path = search(&dirs, name, project)) == NULL) {
		add_usual_places(&dirs, agent, project);
		path = search(&dirs, name, project);
	}
	strlist_free(&dirs);
	return path;
}

char *
program_locate(const struct agent *agent, const char *project)
{
	return locate(agent_value(agent, AGENT_PROGRAM), NULL, agent, project);
}

/* Give the box a file or tree by this name. False if it must not have it. */
static bool
share(struct box_plan *plan, const char *name)
{
	autofree char *real = realpath(name, NULL);
	struct stat st;

	if (real == NULL || stat(real, &st) == -1 ||
	    path_leads_through(name, plan->project.path))
		return false;
	if (!view_shows(&plan->view, real)) {
		if (toolchain_objection(plan, real) != NULL ||
		    private_objection(plan, real) != NULL)
			return false;
		view_share(&plan->view, real, false);
		if (S_ISDIR(st.st_mode))
			strlist_add(&plan->found.trees, real);
	}
	view_add_links(&plan->view, name);
	return true;
}

/* By their real paths, since one may be a link to elsewhere in the tree. */
static void
hide_credentials(struct box_plan *plan, const char *prefix)
{
	struct strlist files = { 0 };

	add_credential_files(&files, prefix);
	for (size_t i = 0; i < files.count; i++) {
		autofree char *real = realpath(files.items[i], NULL);

		if (real != NULL)
			add_once(&plan->found.hidden, real);
	}
	strlist_free(&files);
}

/* Returns whether any part is there. */
static bool
share_parts(struct box_plan *plan, const char *root, const char *parts,
    const char *prefixes)
{
	struct strlist paths = { 0 }, tops = { 0 };
	bool any = false;

	add_matches(&paths, root, parts);
	for (size_t i = 0; i < paths.count; i++)
		any = share(plan, paths.items[i]) || any;
	add_matches(&tops, root, prefixes);
	for (size_t i = 0; any && i < tops.count; i++)
		hide_credentials(plan, tops.items[i]);
	strlist_free(&paths);
	strlist_free(&tops);
	return any;
}

static void
share_managers(struct box_plan *plan)
{
	for (const struct manager *m = managers; m->name != NULL; m++) {
		autofree char *root = manager_root(m);
		autofree char *setting = NULL;

		if (root == NULL ||
		    !share_parts(plan, root, m->parts, m->prefixes))
			continue;
		add_once(&plan->found.managers, m->name);
		if (m->variable == NULL || m->writes_root)
			continue;
		setting = xasprintf("%s=%s", m->variable, root);
		strlist_add(&plan->found.environment, setting);
	}

	/* Like an agent, mise asks whether to trust a project. */
	if (strlist_has(&plan->found.managers, "mise"))
		strlist_add(
		    &plan->found.environment, "MISE_TRUSTED_CONFIG_PATHS=/");
}

/* The caller frees it. */
static char *
directory_of(const char *path)
{
	return xstrndup(path, (size_t)(strrchr(path, '/') - path));
}

/* A program, with the packages or the installer's directory that it is in. */
static bool
share_program(struct box_plan *plan, const char *path)
{
	const struct agent *agent = plan->options->agent_file;
	const struct strlist *locations = &agent->values[AGENT_LOCATION];
	autofree char *real = realpath(path, NULL);
	autofree char *dir = directory_of(path);
	const char *packages;

	if (real == NULL)
		return false;
	for (size_t i = 0; i < locations->count; i++) {
		autofree char *location = users_path(
		    locations->items[i], &agent->values[AGENT_RELOCATE]);
		autofree char *top = realpath(location, NULL);

		if (top != NULL && host_path_within(real, top))
			share_parts(plan, location, ".", ".");
	}
	if ((packages = strstr(real, PACKAGES)) != NULL) {
		autofree char *above =
		    xstrndup(real, (size_t)(packages - real));

		share_parts(plan, above, "node_modules", "..");
	}
	add_once(&plan->found.path, dir);
	return share(plan, path);
}

/* The home and ~/.local are prefixes too, but of much besides a toolchain. */
static void
share_prefix(struct box_plan *plan, const char *program, const char *mark)
{
	autofree char *bin = directory_of(program);
	autofree char *prefix = NULL;
	autofree char *marked = NULL;

	if (strrchr(bin, '/') == NULL || strcmp(strrchr(bin, '/'), "/bin") != 0)
		return;
	prefix = directory_of(bin);
	marked = xasprintf("%s/%s", prefix, mark);
	if (access(marked, F_OK) == 0 && prefix[0] != '\0' &&
	    toolchain_objection(plan, prefix) == NULL &&
	    private_objection(plan, prefix) == NULL)
		share_parts(plan, prefix, PREFIX_PARTS, ".");
}

/* The name or the path of a script's interpreter, or NULL. */
static char *
interpreter_of(const char *path)
{
	autoclose const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[FIRST_LINE_MAX + 1] = "";
	char *word, *rest;

	if (fd == -1 || read_full(fd, line, FIRST_LINE_MAX) < 2 ||
	    strncmp(line, "#!", 2) != 0)
		return NULL;
	line[strcspn(line, "\r\n")] = '\0';
	word = strtok_r(line + 2, " \t", &rest);
	if (word != NULL && strcmp(basename(word), "env") == 0)
		do
			word = strtok_r(NULL, " \t", &rest);
		while (word != NULL && (word[0] == '-' || strchr(word, '=')));
	return word != NULL ? xstrdup(word) : NULL;
}

static void
share_interpreter(struct box_plan *plan, const char *script)
{
	autofree char *name = interpreter_of(script);
	autofree char *beside = directory_of(script);
	autofree char *path = NULL;
	autofree char *real = NULL;

	if (name == NULL)
		return;
	path = name[0] == '/' ?
	    xstrdup(name) :
	    locate(name, beside, plan->options->agent_file, plan->project.path);
	if (path == NULL || path_leads_through(path, plan->project.path) ||
	    (real = realpath(path, NULL)) == NULL)
		fatal("%s needs %.80s, which is not installed outside the "
		      "project",
		    script, name);
	share_prefix(plan, path, "pyvenv.cfg");
	share_prefix(plan, real, "lib");
	if (!share_program(plan, path))
		fatal("cannot add %s to the box; install it elsewhere", path);
}

static _Noreturn void
refuse_missing(const struct box_plan *plan)
{
	const struct agent *agent = plan->options->agent_file;
	const char *install = agent_value(agent, AGENT_INSTALL);
	char *untrusted = program_locate(agent, NULL);

	if (untrusted != NULL)
		log_warn(
		    "%s is passed over: the project could have put it there",
		    untrusted);
	free(untrusted);
	fatal("%s is not installed%s%s", agent_value(agent, AGENT_PROGRAM),
	    install != NULL ? "; install it with: " : ", or is not on PATH",
	    install != NULL ? install : "");
}

static void
share_manager_programs(struct box_plan *plan, const struct strlist *dirs)
{
	for (const char *const *name = manager_programs; *name; name++) {
		autofree char *path = search(dirs, *name, plan->project.path);

		if (path != NULL)
			share_program(plan, path);
	}
}

/* The user's own PATH goes first, since it knows which version is chosen. */
static void
settle_path(struct box_plan *plan, const struct strlist *users)
{
	struct strlist path = { 0 };

	for (size_t i = 0; i < users->count; i++) {
		autofree char *real = realpath(users->items[i], NULL);

		if (real != NULL &&
		    !path_leads_through(users->items[i], plan->project.path) &&
		    (view_shows(&plan->view, real) ||
			strlist_has(&plan->found.path, real)))
			add_once(&path, real);
	}
	strlist_add_all(&path, &plan->found.path);
	strlist_free(&plan->found.path);
	for (size_t i = 0; i < path.count; i++)
		if (strchr(path.items[i], ':') == NULL)
			add_once(&plan->found.path, path.items[i]);
	strlist_free(&path);
}

void
programs_find(struct box_plan *plan)
{
	const struct agent *agent = plan->options->agent_file;
	char **program = &plan->found.agent;
	struct strlist users = { 0 };

	add_users_path(&users);
	if (!plan->options->no_toolchains) {
		share_managers(plan);
		share_manager_programs(plan, &users);
	}
	if (agent_value(agent, AGENT_PROGRAM) != NULL) {
		if ((*program = program_locate(agent, plan->project.path)) ==
		    NULL)
			refuse_missing(plan);
		if (!share_program(plan, *program))
			fatal("cannot add %s to the box; install it elsewhere",
			    *program);
		share_interpreter(plan, *program);
	}
	settle_path(plan, &users);
	strlist_free(&users);
}

void
programs_free(struct found_programs *found)
{
	free(found->agent);
	strlist_free(&found->trees);
	strlist_free(&found->hidden);
	strlist_free(&found->managers);
	strlist_free(&found->path);
	strlist_free(&found->environment);
}
