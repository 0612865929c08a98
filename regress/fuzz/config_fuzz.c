/* The stored settings of jailbox-config(5), and saving among them. */

#include <stdlib.h>

#include "common/config/stored.h"
#include "jbx-box/run/agent.h"
#include "regress/fuzz/fuzz.h"

#define autostored __attribute__((cleanup(stored_free)))

/* A value that can be written is read back as it was. */
static void
fuzz_value(struct cursor *in)
{
	struct keyword_file file = { xstrdup("config") };
	const char *value = fuzz_string(in);
	struct error error;

	buf_add_str(&file.text, "Keyword ");
	if (keyword_add_value(&file.text, value) &&
	    file.text.len <= KEYWORD_LINE_MAX) {
		check(keyword_file_parse(&file, &error));
		check(file.count == 1 && file.lines[0].values.count == 1);
		check(strcmp(file.lines[0].values.items[0], value) == 0);
	}
	keyword_file_free(&file);
}

/* Read `text` for a command with a flag of each kind. */
static bool
read_for_save(struct stored_settings *stored, struct span text)
{
	struct error error;

	*stored =
	    (struct stored_settings){ FORM_RUN, "claude", xstrdup("/p/a") };
	stored_note_flag(stored, OPT_NO_NET, NULL);
	stored_note_flag(stored, OPT_MEMORY, "1G");
	stored_note_flag(stored, OPT_EXCLUDE, "a b");
	stored_note_flag(stored, OPT_ENV, "A=1");
	stored->file.path = xstrdup("config");
	buf_add_span(&stored->file.text, text);
	return keyword_file_parse(&stored->file, &error) &&
	    stored_select(stored, &error);
}

/* Saving leaves a good file good, and saving again changes nothing. */
static void
fuzz_save(struct cursor *in)
{
	autostored struct stored_settings first = { 0 };
	autostored struct stored_settings second = { 0 };
	autobuf struct buf once = { 0 };
	autobuf struct buf twice = { 0 };

	if (!read_for_save(&first, in->rest))
		return;
	stored_rewrite(&once, &first);
	check(read_for_save(&second, buf_span(&once)));
	stored_rewrite(&twice, &second);
	check(span_equal(buf_span(&once), buf_span(&twice)));
}

/* An agent file's pairs are whole, and its paths stay in the home. */
static void
fuzz_agent(struct cursor *in)
{
	struct agent agent = { { xstrdup("agent") } };
	const struct strlist *copied = &agent.values[AGENT_COPY];
	struct error error;

	buf_add_span(&agent.file.text, in->rest);
	if (keyword_file_parse(&agent.file, &error) &&
	    agent_parse(&agent, &error)) {
		for (size_t i = AGENT_SECRET; i < AGENT_KEYWORDS; i++)
			check(agent.values[i].count % 2 == 0);
		for (size_t i = 0; i < copied->count; i++) {
			autofree char *framed =
			    xasprintf("/%s/", copied->items[i]);

			check(!strstr(framed, "//") && !strstr(framed, "/../"));
		}
	}
	agent_free(&agent);
}

const struct fuzz_case fuzz_cases[] = {
	{ 'a', fuzz_agent },
	{ 's', fuzz_save },
	{ 'v', fuzz_value },
	{ 0 },
};
