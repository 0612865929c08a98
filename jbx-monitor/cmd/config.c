/* jailbox config: its words, and the SovGuard settings. See jailbox-config(5).
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/cli.h"
#include "common/base/log.h"
#include "common/base/print.h"
#include "jbx-monitor/cmd/commands.h"
#include "jbx-monitor/settings.h"

/* A masked key shows its last characters only if many more stay hidden. */
#define MASK_SHOWN 4
#define MASK_SHORTEST 20

#define autoconfig __attribute__((cleanup(config_free)))

static const char usage[] =
    "usage: jailbox config explain [DIR] show DIR's stored settings and their lines\n"
    "       jailbox config set [flags]   store the SovGuard settings\n"
    "       jailbox config show          print them, with the keys masked\n"
    "       jailbox config clear         remove them\n"
    "\n"
    "A session's or a box's --save stores its flags in ~/.config/jailbox/config.\n"
    "\n"
    "With no flags, set asks at the terminal, or reads standard input: the API\n"
    "key, the encryption key and the URL, one a line. An empty flag removes a\n"
    "setting. They are kept in ~/.j41/config.";

static const struct flag flags[] = {
	[CONFIG_KEY] = { "sovguard-key", "KEY", "the API key" },
	[CONFIG_ENCRYPTION_KEY] = { "sovguard-encryption-key", "KEY",
	    "32 bytes in base64, for the hosted service" },
	[CONFIG_URL] = { "sovguard-url", "URL", "where the service is" },
	[CONFIG_COUNT] = { NULL },
};

static struct termios terminal_as_found;

static void
restore_terminal(void)
{
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal_as_found);
}

static void
restore_and_die(int number)
{
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal_as_found);
	raise(number);
}

/* Turn the echo off until restore_terminal(), or until a signal ends us. */
static void
hide_typing(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	const struct sigaction action = { .sa_handler = restore_and_die,
		.sa_flags = (int)SA_RESETHAND };
	struct termios quiet;

	if (tcgetattr(STDIN_FILENO, &terminal_as_found) == -1)
		fatal("cannot use the terminal: %s", strerror(errno));
	for (size_t i = 0; i < nitems(endings); i++)
		sigaction(endings[i], &action, NULL);

	/* A shell would hand the terminal back with the echo on. */
	signal(SIGTSTP, SIG_IGN);
	quiet = terminal_as_found;
	quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
	if (tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet) == -1)
		fatal("cannot turn off the echo: %s", strerror(errno));
}

static void
ask(struct buf *answers, enum config_name name)
{
	const bool secret = name != CONFIG_URL;
	char c = '\0';

	if (secret)
		hide_typing();
	fprintf(stderr,
	    "SovGuard %s (%sEnter to leave as it is): ", config_label(name),
	    secret ? "hidden; " : "");
	while (c != '\n' && read_full(STDIN_FILENO, &c, 1) == 1)
		buf_add(answers, &c, 1);
	if (secret)
		restore_terminal();
	if (c != '\n')
		fatal("input ended; nothing was changed");
}

/* Fill in `given` from the terminal, or from what is piped in. */
static void
read_input(struct config *given)
{
	autobuf struct buf raw = { 0 };
	struct error error;

	if (isatty(STDIN_FILENO)) {
		for (enum config_name name = 0; name < CONFIG_COUNT; name++)
			ask(&raw, name);
	} else if (!buf_read(&raw, STDIN_FILENO, CONFIG_MAX + 1)) {
		fatal("cannot read standard input: %s", strerror(errno));
	} else if (raw.len > CONFIG_MAX) {
		fatal("standard input is above %zu KiB; give one value a line",
		    CONFIG_MAX / KIB(1));
	}
	given->path = xstrdup("the input");
	if (!config_decode(given, buf_span(&raw), &error) ||
	    !config_parse_answers(given, &error))
		fatal("%s", error.text);
}

static bool
has_values(const struct config *config)
{
	for (size_t i = 0; i < CONFIG_COUNT; i++)
		if (config->values[i] != NULL)
			return true;
	return false;
}

static const char *
shown_path(const struct config *config)
{
	return config->path != NULL ? config->path : "~/.j41/config";
}

/* The old text is not parsed first, so that a bad value can be replaced. */
static bool
set(struct config *config, struct config *given, struct error *error)
{
	if (!has_values(given))
		read_input(given);
	if (!has_values(given))
		return fail(
		    error, "no setting was given, so nothing was changed");
	for (enum config_name name = 0; name < CONFIG_COUNT; name++) {
		const char *value = given->values[name];

		if (value == NULL)
			continue;
		if (*value != '\0' && !config_check(name, value, error))
			return false;
		config_set(config, name, *value != '\0' ? value : NULL);
	}
	if (!config_parse(config, error) || !config_save(config, error))
		return false;
	print_line("Saved in %s", config->path);
	return true;
}

static void
print_setting(enum config_name name, const char *value)
{
	const char *variable = settings_variable(name);
	const size_t len = value != NULL ? strlen(value) : 0;

	printf("%-24s ", config_name(name));
	if (value == NULL)
		printf("(not set)");
	else if (name == CONFIG_URL)
		printf("%s", value);
	else
		printf("********%s",
		    len < MASK_SHORTEST ? "" : value + len - MASK_SHOWN);
	if (variable != NULL)
		printf(" (from %s)", variable);
	putchar('\n');
}

static bool
show(struct config *config, maybe_unused struct config *given,
    struct error *error)
{
	__attribute__((
	    cleanup(settings_free))) struct settings settings = { 0 };

	if (!settings_resolve(&settings, error))
		return false;
	print_line("File: %s", shown_path(config));
	print_setting(CONFIG_KEY, settings.key);
	print_setting(CONFIG_ENCRYPTION_KEY, settings.encryption_key);
	print_setting(CONFIG_URL, settings.url);
	puts(settings.key != NULL ?
		"SovGuard is on." :
		"SovGuard is off; `jailbox config set` stores a key. The local guard is always on.");
	return true;
}

static bool
clear(struct config *config, maybe_unused struct config *given,
    struct error *error)
{
	const char *variable = settings_variable(CONFIG_KEY);
	bool found = false;

	for (enum config_name name = 0; name < CONFIG_COUNT; name++)
		found |= config_set(config, name, NULL);
	if (found && !config_save(config, error))
		return false;
	print_line("%s in %s",
	    found ? "Cleared the settings" : "Nothing to clear",
	    shown_path(config));
	if (variable != NULL)
		log_warn("%s still turns SovGuard on", variable);

	/* A misspelt line may still hold a key. */
	return config_parse(config, error);
}

static const struct action {
	const char *name;
	bool (*run)(
	    struct config *config, struct config *given, struct error *);
} actions[] = { { "set", set }, { "show", show }, { "clear", clear } };

/* The word is not repeated in the message: it may be a key. */
static const struct action *
find_action(const char *word)
{
	for (size_t i = 0; word != NULL && i < nitems(actions); i++)
		if (strcmp(word, actions[i].name) == 0)
			return &actions[i];
	fatal_usage(
	    "config needs one of explain, set, show or clear; --help says more");
}

int
cmd_config(int argc, char **argv)
{
	struct cli cli = { usage, flags, argc, argv };
	autoconfig struct config given = { 0 };
	autoconfig struct config config = { 0 };
	const struct action *action;
	const char *word = NULL, *dir = NULL;
	struct error error;

	for (int flag; (flag = cli_next(&cli)) != CLI_END;) {
		if (flag != CLI_OPERAND) {
			secret_free(given.values[flag]);
			given.values[flag] = cli_take_secret(&cli);
		} else if (word == NULL) {
			word = cli.value;
		} else if (dir == NULL && strcmp(word, "explain") == 0) {
			dir = cli.value;
		} else {
			fatal_usage(
			    "too many arguments; a key goes after --sovguard-key");
		}
	}
	if (word != NULL && strcmp(word, "explain") == 0) {
		if (has_values(&given))
			fatal_usage("config explain takes no flags");
		return config_explain(dir != NULL ? dir : ".");
	}
	action = find_action(word);
	if (action->run != set && has_values(&given))
		fatal_usage("config %s takes no flags", action->name);
	if (!config_load(&config, &error) ||
	    !action->run(&config, &given, &error))
		fatal("%s", error.text);
	if (fflush(stdout) == EOF)
		fatal("cannot write to standard output");
	return EXIT_SUCCESS;
}
