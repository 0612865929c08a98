#include "jbx-box/command.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jbx-box/run/run.h"
#include "jbx-box/toolchains.h"

#define SYSTEM_PATH \
	"/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

/* They say how to draw and to spell, and nothing of the host. */
static const char *const inherited[] = { "TERM", "COLORTERM", "NO_COLOR",
	"LANG", "LC_ALL", "LC_CTYPE", "TZ" };

static bool
is_system_directory(const char *path)
{
	autofree char *entry = xasprintf(":%s:", path);

	return strstr(":" SYSTEM_PATH ":", entry) != NULL;
}

static void
add_path(struct strlist *environment, const struct box_plan *plan)
{
	autobuf struct buf path = { 0 };

	if (plan->options->sharing == SHARE_TOOLS_ONLY)
		buf_add_str(&path, BOX_BIN ":");
	toolchains_put_path(&path, plan);
	for (size_t i = 0; i < plan->found.path.count; i++)
		if (!is_system_directory(plan->found.path.items[i]))
			buf_printf(&path, "%s:", plan->found.path.items[i]);
	strlist_printf(environment, "PATH=%s%s/.local/bin:" SYSTEM_PATH,
	    buf_cstr(&path), plan->view.home_name);
}

/* Cargo keeps its downloads beside its programs, which --ro makes read-only. */
static void
add_cargo_home(struct strlist *environment, const struct box_plan *plan)
{
	autofree char *cargo = xasprintf("%s/.cargo", plan->view.home);

	if (strlist_has(&plan->toolchains, cargo) ||
	    strlist_has(&plan->view.links, cargo))
		strlist_printf(environment, "CARGO_HOME=%s/.cache/cargo",
		    plan->view.home_name);
}

static const char *
prompt_of(const char *shell)
{
	const char *name = strrchr(shell, '/');

	if (strstr(name, "bash") != NULL)
		return "\\w \\$ ";
	return strstr(name, "zsh") != NULL ? "%~ %# " : "$ ";
}

/* Of two with one name, the later holds. */
static void
make_environment(
    struct strlist *environment, const struct box_plan *plan, bool for_shell)
{
	const char *shell = plan->shell;
	const char *user = plan->uid == 0 ? "root" : "box";

	strlist_printf(environment, "HOME=%s", plan->view.home_name);
	strlist_printf(environment, "USER=%s", user);
	strlist_printf(environment, "LOGNAME=%s", user);
	strlist_printf(environment, "SHELL=%s", shell);
	strlist_printf(
	    environment, "XDG_RUNTIME_DIR=" BOX_RUNTIME "/%u", plan->uid);
	strlist_printf(environment, "JAILBOX_BOX=%s",
	    sharing_name(plan->options->sharing));
	add_path(environment, plan);
	add_cargo_home(environment, plan);
	if (plan->outer.top != NULL) /* the project is a mount of its own */
		strlist_printf(
		    environment, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1");
	for (size_t i = 0; i < nitems(inherited); i++)
		if (getenv(inherited[i]) != NULL)
			strlist_printf(environment, "%s=%s", inherited[i],
			    getenv(inherited[i]));
	if (for_shell)
		strlist_printf(environment, "PS1=[box] %s", prompt_of(shell));
	strlist_add_all(environment, &plan->found.environment);
	strlist_add_all(environment, &plan->options->environment);
}

void
command_choose_streams(bool *terminal, bool *errors_together)
{
	*terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
	*errors_together = *terminal && isatty(STDERR_FILENO);
}

void
command_make(struct command *command, const struct box_plan *plan,
    enum command_kind kind)
{
	const bool for_shell = kind == COMMAND_SHELL ||
	    (plan->options->command.count == 0 && plan->found.agent == NULL);
	bool terminal, errors_together;

	command_choose_streams(&terminal, &errors_together);
	*command = (struct command){ plan->uid, terminal, errors_together,
		plan->options->sharing == SHARE_TOOLS_ONLY, plan->ipv6 };
	if (kind == COMMAND_FIRST && plan->options->agent != NULL)
		run_add_words(&command->words, plan);
	else if (for_shell)
		strlist_add(&command->words, plan->shell);
	else
		strlist_add_all(&command->words, &plan->options->command);
	make_environment(&command->environment, plan, for_shell);
	command->project = xstrdup(plan->view.project);
	command->home = xstrdup(plan->view.home);
	view_second_names(&plan->view, &command->second_names);
	strlist_add_all(&command->exceptions, &plan->options->exceptions);
}

static void
put_list(struct buf *out, const struct strlist *list)
{
	buf_put_u32(out, (uint32_t)list->count);
	for (size_t i = 0; i < list->count; i++)
		buf_put_string(out, list->items[i]);
}

static void
get_list(struct cursor *in, struct strlist *list)
{
	for (uint32_t count = cursor_u32(in); count > 0 && !in->bad; count--)
		strlist_add(list, cursor_string(in, in->rest.len));
}

void
command_put(struct buf *out, const struct command *command)
{
	buf_put_u32(out, command->uid);
	buf_put_u8(out, command->terminal);
	buf_put_u8(out, command->errors_together);
	buf_put_u8(out, command->session);
	buf_put_u8(out, command->ipv6);
	buf_put_string(out, command->project);
	buf_put_string(out, command->home);
	put_list(out, &command->words);
	put_list(out, &command->environment);
	put_list(out, &command->second_names);
	put_list(out, &command->exceptions);
}

bool
command_get(struct span body, struct command *command)
{
	struct cursor in = cursor_over(body);

	*command = (struct command){ cursor_u32(&in) };
	command->terminal = cursor_bool(&in);
	command->errors_together = cursor_bool(&in);
	command->session = cursor_bool(&in);
	command->ipv6 = cursor_bool(&in);
	command->project = xstrdup(cursor_string(&in, in.rest.len));
	command->home = xstrdup(cursor_string(&in, in.rest.len));
	get_list(&in, &command->words);
	get_list(&in, &command->environment);
	get_list(&in, &command->second_names);
	get_list(&in, &command->exceptions);
	return cursor_end(&in) && command->words.count > 0 &&
	    command->second_names.count % 2 == 0;
}

void
command_free(struct command *command)
{
	free(command->project);
	free(command->home);
	strlist_free(&command->words);
	strlist_free(&command->environment);
	strlist_free(&command->second_names);
	strlist_free(&command->exceptions);
}
