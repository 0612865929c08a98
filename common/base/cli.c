#include "common/base/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/log.h"

static void
print_flag(const struct flag *flag)
{
	autofree char *left = xasprintf(
	    "--%s %s", flag->name, flag->value != NULL ? flag->value : "");

	printf("  %-24s %s\n", left, flag->help);
}

static _Noreturn void
exit_after_output(void)
{
	if (fflush(stdout) == EOF)
		fatal("cannot write to standard output");
	exit(EXIT_SUCCESS);
}

static _Noreturn void
help(const struct cli *cli)
{
	printf("%s\n\nflags:\n", cli->usage);
	for (const struct flag *flag = cli->flags; flag->name != NULL; flag++)
		print_flag(flag);
	print_flag(&(struct flag){ "help", NULL, "show this text" });
	print_flag(&(struct flag){ "version", NULL, "show the version" });
	exit_after_output();
}

static void
take_value(struct cli *cli, const struct flag *flag, char *attached)
{
	const char *next =
	    cli->position + 1 < cli->argc ? cli->argv[cli->position + 1] : NULL;

	if (flag->value == NULL) {
		if (attached != NULL)
			fatal_usage("--%s takes no value", flag->name);
	} else if (attached != NULL) {
		cli->value = attached;
	} else if (next != NULL && strncmp(next, "--", 2) != 0) {
		cli->value = cli->argv[++cli->position];
	} else if (flag->value[0] != '[') {
		fatal_usage("--%s needs a value: --%s %s", flag->name,
		    flag->name, flag->value);
	}
}

int
cli_next(struct cli *cli)
{
	char *word;
	size_t len;

	cli->value = NULL;
	for (;;) {
		if (cli->position + 1 >= cli->argc)
			return CLI_END;
		word = cli->argv[++cli->position];
		if (cli->flags_ended || strcmp(word, "--") != 0)
			break;
		cli->flags_ended = true;
	}
	if (cli->flags_ended || word[0] != '-' || word[1] == '\0') {
		cli->value = word;
		return CLI_OPERAND;
	}
	if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
		help(cli);
	if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
		puts(PACKAGE_STRING);
		exit_after_output();
	}

	len = strcspn(word, "=");
	for (int i = 0; word[1] == '-' && cli->flags[i].name != NULL; i++) {
		const struct flag *flag = &cli->flags[i];

		if (strlen(flag->name) == len - 2 &&
		    strncmp(flag->name, word + 2, len - 2) == 0) {
			take_value(cli, flag,
			    word[len] == '=' ? word + len + 1 : NULL);
			return i;
		}
	}
	/* Only the name: what follows "=" may be a token. */
	fatal_usage(
	    "unknown flag %.*s; --help lists the flags", (int)len, word);
}

char *
cli_take_secret(struct cli *cli)
{
	char *copy = xstrdup(cli->value);

	explicit_bzero(cli->value, strlen(cli->value));
	return copy;
}
