#include "jbx-sandbox/guard/command.h"

#include "jbx-sandbox/guard/lexer.h"
#include "jbx-sandbox/guard/shape.h"
#include "jbx-sandbox/guard/words.h"

#define WORDS_MAX 24

static const struct {
	const char *flag;
	const char *programs; /* one of which comes earlier in the command */
	const char *user_end; /* if a user's name comes first, what ends it */
} flags[] = {
	{ " -p",
	    "mysql mariadb sshpass mongo login 7z rar twine psexec keychain "
	    "cqlsh rabbitmq neo4j cypher-shell influx -u" },
	{ " -P", "sqlcmd bcp isql osql mosquitto ipmitool zip security -U" },
	{ " -a", "redis-cli valkey-cli" },
	{ " -w", "ldap generic-password" },
	{ " -s", "slappasswd" },
	{ " -k", "openssl nuget" },
	{ " -N", "ssh-keygen" },
	{ " -A", "snmp" },
	{ " -a", "http", ":" },
	{ " -u", "curl lftp", ":," },
	{ " -U", "curl smbclient rpcclient", ":%" },
	{ "--user", "curl smbclient etcdctl", ":%" },
	{ "-proxy-user", "curl", ":" },
};

static enum demand
demand_in(const struct file_role *file)
{
	return file->example || file->syntax == SYNTAX_PROSE ? DEMAND_STRONG :
							       DEMAND_PLAIN;
}

/* The command so far, with the lines that backslashes join to this one. */
static struct span
command_before(struct span behind)
{
	size_t start = behind.len;

	for (; start > 0; start--)
		if (behind.data[start - 1] == '\n' &&
		    !ends_with_one_of(SPAN(behind.data, start - 1), "\\ \\\r"))
			break;
	return after(behind, start);
}

/* `inside` is the quote of a string that the whole command is in, or NUL. */
static struct span
take_word(struct span *rest, uint8_t inside)
{
	const char stops[] = { (char)inside, '\0' };
	struct span word;

	if (byte_at(*rest, 0) != inside && quote_length(*rest) > 0 &&
	    take_string(rest, &word))
		return word;
	return take_bare(rest, stops);
}

/* What follows the first byte of `marks`, or nothing. */
static struct span
after_mark(struct span word, const char *marks)
{
	size_t len = 0;

	while (len < word.len && !in_set(word.data[len], marks))
		len++;
	return after(word, len + 1);
}

bool
locate_after_flag(
    const struct match *match, const struct file_role *file, struct span *value)
{
	const struct span command = command_before(match->behind);

	for (size_t i = 0; i < nitems(flags); i++) {
		struct span rest = match->ahead, word;

		if (!span_equal(match->text, span_of(flags[i].flag)) ||
		    !mentions(command, flags[i].programs))
			continue;
		take_one_of(&rest, "=");
		take_blanks(&rest);
		*value = word = take_word(&rest, open_quote(command));
		match_spend(match, STEPS_VALUE(word.len));
		if (flags[i].user_end != NULL)
			*value = after_mark(word, flags[i].user_end);
		if (byte_at(word, 0) != '-' &&
		    meets_demand(*value, demand_in(file)))
			return true;

		/* Some services take a key as the user, with no password. */
		*value = first_bytes(word, word.len - 1);
		if (last_byte(word) == ':' && meets_demand(*value, DEMAND_LONG))
			return true;
	}
	return false;
}

bool
locate_next_word(
    const struct match *match, const struct file_role *file, struct span *value)
{
	const uint8_t inside = open_quote(command_before(match->behind));
	struct span rest = match->ahead, host;

	/* Source code has commands only within its strings. */
	if (file->syntax == SYNTAX_SOURCE && inside == '\0' &&
	    last_byte(match->text) != '/')
		return false;
	*value = take_word(&rest, inside);
	match_spend(match, STEPS_VALUE(value->len));
	if (quote_length(match->ahead) == 0 && has_any(*value, "(,"))
		return false;
	host = tail_after(*value, "@");
	/* Before a host, "admin:" is part of a URL, which has a rule of its
	 * own. */
	if (last_byte(match->text) == ':' && host.len + 1 < value->len &&
	    ends_with_one_of(match->behind, "/"))
		return false;
	if (last_byte(match->text) == '/' && host.len < value->len)
		value->len -= host.len + 1;
	while (in_set(last_byte(*value), ";,\"'"))
		value->len--;
	return meets_demand(*value,
	    last_byte(match->text) == ':' && has_any(*value, ":-./") ?
		DEMAND_STRONG :
		demand_in(file));
}

bool
locate_on_line(
    const struct match *match, const struct file_role *file, struct span *value)
{
	const struct span command = command_before(match->behind);
	struct span rest = SPAN(
	    command.data, command.len + match->text.len + match->ahead.len);

	for (size_t n = 0; n < WORDS_MAX; n++) {
		const bool quoted =
		    (take_blanks(&rest), quote_length(rest) > 0);

		/* A backslash starts a Windows path here, and no escape. */
		*value = take_word(&rest, '\0');
		match_spend(match, STEPS_VALUE(value->len));
		if (byte_at(rest, 0) == '\\')
			rest = after(rest, 1);
		if (has_any(*value, ":="))
			*value = after_mark(*value, ":=");
		if ((quoted || file->syntax != SYNTAX_SOURCE) &&
		    !in_set(byte_at(*value, 0), "-/\\") &&
		    meets_demand(*value,
			has_any(*value, "-.") ? DEMAND_STRONG :
						demand_in(file)))
			return true;
	}
	return false;
}
