#include "jbx-box/run/agent.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "common/spawn/spawn.h"
#include "jbx-box/files.h"
#include "jbx-box/gateway/dns.h"
#include "jbx-box/net/address.h"

#define AGENTS_NAME "agents"
#define FORMAT_VERSION "1"
#define NAME_MAX_LEN 20
#define VALUES_MAX 64 /* of one keyword, over all its lines */

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define VARIABLE_CHARACTERS LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Each check returns NULL, or what the value should have been. */
typedef const char *check_fn(const char *value);

static const char *
check_version(const char *value)
{
	return strcmp(value, FORMAT_VERSION) == 0 ? NULL :
						    FORMAT_VERSION
	    ", the version that this Jailbox reads";
}

static const char *
check_program(const char *value)
{
	return value[0] != '\0' && strchr(value, '/') == NULL ?
	    NULL :
	    "a program's name; give its directory as a Location";
}

static const char *
check_path(const char *value)
{
	autofree char *closed = xasprintf("%s/", value);

	return strncmp(value, "~/", 2) == 0 && strstr(closed, "//") == NULL &&
		strstr(closed, "/./") == NULL &&
		strstr(closed, "/../") == NULL ?
	    NULL :
	    "a plain path in the home, such as ~/.agent/settings.json";
}

static const char *
check_variable(const char *value)
{
	const size_t len = strspn(value, VARIABLE_CHARACTERS);

	return len > 0 && value[len] == '\0' ? NULL : "a variable's name";
}

static const char *
check_env(const char *value)
{
	autofree char *name = xstrndup(value, strcspn(value, "="));

	return check_variable(name) == NULL ? NULL : "NAME or NAME=VALUE";
}

static const char *
check_secret(const char *value)
{
	autofree char *copy = xstrdup(value);
	char *hosts = copy;
	bool good =
	    check_variable(strsep(&hosts, "=")) == NULL && hosts != NULL;

	while (good && hosts != NULL)
		good = dns_name_valid(strsep(&hosts, ","));
	return good ? NULL : "NAME=HOST or NAME=HOST,HOST";
}

static const char *
check_port(const char *value)
{
	uint16_t port;

	return port_parse(&port, value) ? NULL : "a port from 1 to 65535";
}

enum shape {
	ONE_VALUE, /* on one line of the file */
	LIST,
	SHELL_LINE,
	PAIR,
	OPTIONAL_PAIR
};

static const struct keyword {
	const char *name;
	enum shape shape;
	check_fn *check;
	check_fn *check_second;
} keywords[AGENT_KEYWORDS] = {
	[AGENT_VERSION] = { "Version", ONE_VALUE, check_version },
	[AGENT_DESCRIPTION] = { "Description", ONE_VALUE },
	[AGENT_PROGRAM] = { "Program", ONE_VALUE, check_program },
	[AGENT_INSTALL] = { "Install", ONE_VALUE },
	[AGENT_LOCATION] = { "Location", LIST, check_path },
	[AGENT_ARGUMENTS] = { "Arguments", LIST },
	[AGENT_ENV] = { "Env", LIST, check_env },
	[AGENT_PREPARE] = { "Prepare", SHELL_LINE },
	[AGENT_COPY] = { "Copy", LIST, check_path },
	[AGENT_OMIT] = { "Omit", LIST },
	[AGENT_SECRET] = { "Secret", OPTIONAL_PAIR, check_secret,
	    check_variable },
	[AGENT_RELOCATE] = { "Relocate", PAIR, check_path, check_variable },
	[AGENT_LOGIN] = { "Login", OPTIONAL_PAIR, check_path, check_port },
};

/* What is wrong with a line of `count` values after `before`, or NULL. */
static const char *
count_mistake(enum shape shape, size_t count, size_t before)
{
	if (count == 0)
		return "needs a value";
	if (shape == ONE_VALUE && before > 0)
		return "is given twice";
	if (shape == ONE_VALUE && count > 1)
		return "takes one value; put it in quotes";
	if (shape == PAIR && count != 2)
		return "takes two values";
	if (shape == OPTIONAL_PAIR && count > 2)
		return "takes one value or two";
	if (before + (shape == SHELL_LINE ? 1 : count) > VALUES_MAX)
		return "has more than 64 values";
	return NULL;
}

/* The text after the keyword, with the quotes that the shell needs. */
static void
add_shell_line(struct strlist *list, const struct keyword_file *file,
    const struct keyword_line *line)
{
	autofree char *whole =
	    xstrndup((const char *)file->text.data + line->keyword_start,
		line->values_end - line->keyword_start);
	const char *rest = whole + strcspn(whole, " \t=");

	strlist_add(list, rest + strspn(rest, " \t="));
}

static bool
add_values(struct strlist *list, const struct keyword *keyword,
    const struct keyword_file *file, const struct keyword_line *line,
    struct error *error)
{
	const size_t count = line->values.count;
	const char *mistake = count_mistake(keyword->shape, count, list->count);

	if (mistake != NULL)
		return keyword_fail(
		    error, file, line, "%s %s", keyword->name, mistake);
	if (keyword->shape == SHELL_LINE) {
		add_shell_line(list, file, line);
		return true;
	}
	for (size_t i = 0; i < count; i++) {
		const char *value = line->values.items[i];
		check_fn *check = i == 1 && keyword->check_second != NULL ?
		    keyword->check_second :
		    keyword->check;

		if (check != NULL && (mistake = check(value)) != NULL)
			return keyword_fail(error, file, line,
			    "%s: \"%.80s\" is not %s", keyword->name, value,
			    mistake);
		strlist_add(
		    list, value + (check == check_path ? strlen("~/") : 0));
	}
	if (keyword->shape == OPTIONAL_PAIR && count == 1)
		strlist_add(list, "");
	return true;
}

static bool
parse_line(
    struct agent *agent, const struct keyword_line *line, struct error *error)
{
	for (size_t i = 0; i < AGENT_KEYWORDS; i++)
		if (keyword_is(line->keyword, keywords[i].name))
			return add_values(&agent->values[i], &keywords[i],
			    &agent->file, line, error);
	for (size_t i = 0; i < AGENT_KEYWORDS; i++)
		if (keyword_distance(line->keyword, keywords[i].name) <=
		    KEYWORD_NEAR)
			return keyword_fail(error, &agent->file, line,
			    "unknown keyword \"%.40s\"; did you mean %s?",
			    line->keyword, keywords[i].name);
	return keyword_fail(error, &agent->file, line,
	    "unknown keyword \"%.40s\"; jailbox-agent(5) lists them",
	    line->keyword);
}

bool
agent_parse(struct agent *agent, struct error *error)
{
	const struct keyword_file *file = &agent->file;
	const struct keyword_line none = { .number = 1 };

	if (file->count == 0 || !keyword_is(file->lines[0].keyword, "Version"))
		return keyword_fail(error, file,
		    file->count > 0 ? &file->lines[0] : &none,
		    "an agent file starts with \"Version " FORMAT_VERSION "\"");
	for (size_t i = 0; i < file->count; i++)
		if (!parse_line(agent, &file->lines[i], error))
			return false;
	return true;
}

/* No dot is allowed, so that an editor's backup is no agent. */
static bool
name_valid(const char *name)
{
	const size_t len = strspn(name, LOWER_AND_DIGITS "-_");

	return len > 0 && len <= NAME_MAX_LEN && name[len] == '\0' &&
	    strchr(LOWER_AND_DIGITS, name[0]) != NULL;
}

/* The directory of the installed files or of the user's, or NULL. */
static char *
agents_directory(bool installed)
{
	autofree char *config = installed ? NULL : config_directory();
	struct error error;

	if (installed)
		return helper_path(AGENTS_NAME, &error);
	return config != NULL ? xasprintf("%s/" AGENTS_NAME, config) : NULL;
}

bool
agent_load(struct agent *agent, const char *name, struct error *error)
{
	*agent = (struct agent){ 0 };
	for (int installed = 0; installed <= 1 && name_valid(name);
	     installed++) {
		autofree char *directory = agents_directory(installed);

		if (directory == NULL)
			continue;
		agent->file.path = xasprintf("%s/%s", directory, name);
		agent->installed = installed;
		if (!keyword_file_load(&agent->file, error))
			return false;
		if (agent->file.text.data != NULL)
			return agent_parse(agent, error);
		keyword_file_free(&agent->file);
	}
	return fail(error,
	    "there is no agent called \"%.80s\"; `jailbox run` lists them, and "
	    "jailbox-agent(5) says how to add one",
	    name);
}

void
agent_free(struct agent *agent)
{
	keyword_file_free(&agent->file);
	for (size_t i = 0; i < AGENT_KEYWORDS; i++)
		strlist_free(&agent->values[i]);
}

const char *
agent_value(const struct agent *agent, enum agent_keyword keyword)
{
	const struct strlist *list = &agent->values[keyword];

	return list->count > 0 ? list->items[0] : NULL;
}

void
agent_names(struct strlist *names)
{
	for (int installed = 0; installed <= 1; installed++) {
		autofree char *directory = agents_directory(installed);
		struct strlist files = { 0 };

		if (directory != NULL &&
		    list_names(AT_FDCWD, directory, &files))
			for (size_t i = 0; i < files.count; i++)
				if (name_valid(files.items[i]) &&
				    !strlist_has(names, files.items[i]))
					strlist_add(names, files.items[i]);
		strlist_free(&files);
	}
	strlist_sort(names);
}
