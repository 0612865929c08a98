/* The configuration that git gets in the box: see git.h. */
#include <ctype.h>
#include <stdlib.h>

#include "common/policy/path.h"
#include "common/spawn/launch.h"
#include "common/text/gitconfig.h"
#include "jbx-box/git/git.h"
#include "jbx-box/git/settings.h"
#include "jbx-box/protocol.h"

#define FILTER "filter=jailbox"

static const char tree_config[] = "[core]\n"
				  "\tcheckStat = minimal\n"
				  "\ttrustctime = false\n"
				  "[repack]\n"
				  "\tupdateServerInfo = false\n"
				  "[filter \"jailbox\"]\n"
				  "\tclean = git cat-file blob :0:%f\n"
				  "\tsmudge = cat\n"
				  "\trequired = true\n";

static void
put_identity(struct buf *out, const char *key, const char *value)
{
	if (value == NULL)
		return;
	buf_printf(out, "[user]\n\t%s = ", key);
	gitconfig_put_value(out, value);
}

void
git_start(struct box_git *git, const struct box_plan *plan)
{
	autofree char *own = xasprintf("%s/.git", plan->project.path);
	struct git_settings global = { 0 };

	*git = (struct box_git){ .config_watch = -1 };
	if (plan->options->sharing == SHARE_TOOLS_ONLY)
		return;
	git_settings_read_global(
	    &global, plan->outer.top != NULL ? plan->outer.git_dir : own);
	put_identity(&git->identity, "name", global.name);
	put_identity(&git->identity, "email", global.email);
	git_settings_free(&global);
}

/* Append a pattern that matches `path` and has no blank in it. */
static void
put_pattern(struct buf *out, struct span path)
{
	for (size_t i = 0; i < path.len; i++) {
		if (isspace(path.data[i]))
			buf_add_str(out,
			    strchr("\v\f", path.data[i]) ? "?" : "[[:space:]]");
		else
			buf_printf(out, "%s%c",
			    strchr("\\*?[", path.data[i]) ? "\\" : "",
			    path.data[i]);
	}
}

static void
put_rule(
    struct buf *out, const char *before, struct span path, const char *after)
{
	buf_add_str(out, before);
	put_pattern(out, path);
	buf_printf(out, "%s\n", after);
}

void
git_put_filter(struct buf *attributes, struct span path)
{
	put_rule(attributes, "", path, " " FILTER);
	put_rule(attributes, "", path, "/** " FILTER);
}

/* `project` is from the top of the work tree, with a "/" in front. */
static void
put_outside_rules(
    struct buf *attributes, struct buf *ignored, const char *project)
{
	buf_add_str(attributes, "* " FILTER "\n");
	put_rule(attributes, "", span_of(project), "/** !filter");
	for (size_t len = 0; project[len] != '\0';) {
		put_rule(ignored, "", SPAN(project, len), "/*");
		len += 1 + strcspn(project + len + 1, "/");
		put_rule(ignored, "!", SPAN(project, len), "");
	}
}

static bool
send_file(int builder, const char *path, const struct buf *text)
{
	autobuf struct buf body = { 0 };

	buf_put_string(&body, path_name(path));
	buf_put_bytes(&body, buf_span(text));
	return msg_send(builder, MSG_BOX_GIT_FILE, 0, &body);
}

static void
put_include(
    struct buf *out, const char *top, const char *rest, const char *file)
{
	autobuf struct buf condition = { 0 };

	buf_add_str(&condition, "gitdir:");
	put_pattern(&condition, span_of(top));
	put_pattern(&condition, span_of(rest));
	gitconfig_put_section(out, "includeIf", buf_cstr(&condition));
	buf_printf(out, "\tpath = %s\n", file);
}

/* Git knows a repository by its path, which each second name changes. */
static void
put_includes(struct buf *out, const struct view *view, const char *git_dir,
    const char *file)
{
	struct strlist names = { 0 };

	put_include(out, git_dir, "", file);
	view_second_names(view, &names);
	for (size_t i = 0; i < names.count; i += 2)
		if (host_path_within(git_dir, names.items[i + 1]))
			put_include(out, names.items[i],
			    git_dir + strlen(names.items[i + 1]), file);
	strlist_free(&names);
}

/* Send the files of one work tree, and have `masks` include them for it. */
static bool
send_tree(int builder, const struct work_tree *tree, size_t number,
    const struct view *view, struct buf *masks)
{
	const char *project = view->project;
	autofree char *config_path = xasprintf(BOX_GIT "/%zu", number);
	autofree char *attributes_path =
	    xasprintf("%s.attributes", config_path);
	autofree char *ignored_path = xasprintf("%s.ignored", config_path);
	autobuf struct buf attributes = { 0 };
	autobuf struct buf ignored = { 0 };
	autobuf struct buf config = { 0 };
	const size_t top = strlen(tree->top);

	if (!host_path_within(tree->top, project))
		put_outside_rules(&attributes, &ignored, project + top);
	for (size_t i = 0; i < tree->stand_ins.count; i++) {
		const struct span path =
		    span_of(tree->stand_ins.items[i] + top);

		git_put_filter(&attributes, path);
		put_rule(&ignored, "", path, "");
	}
	if (tree->git_dir == NULL || ignored.len == 0)
		return true;
	put_includes(masks, view, tree->git_dir, config_path);
	buf_printf(&config,
	    "%s[core]\n\tattributesFile = %s\n\texcludesFile = %s\n",
	    tree_config, attributes_path, ignored_path);
	return send_file(builder, config_path, &config) &&
	    send_file(builder, attributes_path, &attributes) &&
	    send_file(builder, ignored_path, &ignored);
}

static bool
send_tracked(int builder, const struct tracked *file)
{
	autobuf struct buf body = { 0 };

	buf_put_string(&body, file->path);
	buf_put_u32(&body, file->mode);
	buf_put_u32(&body, file->size);
	buf_put_u32(&body, file->seconds);
	buf_put_string(&body, file->text);
	return msg_send(builder, MSG_BOX_TRACKED, 0, &body);
}

static bool
send_mask(int builder, const char *path)
{
	autobuf struct buf body = { 0 };

	buf_put_u8(&body, PATH_MASKED);
	buf_put_string(&body, path);
	return msg_send(builder, MSG_BOX_RESTRICT, 0, &body);
}

static bool
send_objects(int builder, const char *path)
{
	autobuf struct buf body = { 0 };

	buf_put_string(&body, path);
	return send_mask(builder, path) &&
	    msg_send(builder, MSG_BOX_GIT_OBJECTS, 0, &body);
}

bool
git_send(const struct box_git *git, const struct box_plan *plan, int builder)
{
	autobuf struct buf masks = { 0 };

	if (git->objects != NULL && !send_objects(builder, git->objects))
		return false;
	for (size_t i = 0; i < git->info_directories.count; i++)
		if (!send_mask(builder, git->info_directories.items[i]))
			return false;
	for (size_t i = 0; i < git->tracked.count; i++)
		if (!send_tracked(builder, &git->tracked.items[i]))
			return false;
	for (size_t i = 0; i < git->count; i++)
		if (!send_tree(builder, &git->trees[i], i, &plan->view, &masks))
			return false;
	return send_file(builder, BOX_GIT_MASKS, &masks) &&
	    send_file(builder, BOX_GIT_IDENTITY, &git->identity);
}
