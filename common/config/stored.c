#include "common/config/stored.h"

#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "common/base/log.h"
#include "common/config/blocks.h"
#include "common/config/places.h"
#include "common/policy/path.h"
#include "common/state/state.h"

#define SETTINGS_MAX 2000
#define FLAG_RANK UINT_MAX

static void
add_setting(struct stored_settings *stored, const struct setting *setting)
{
	stored->settings = xgrow(stored->settings, stored->count,
	    &stored->capacity, sizeof(*setting));
	stored->settings[stored->count] = *setting;
	stored->settings[stored->count].position = stored->count;
	stored->count++;
}

void
stored_note_flag(
    struct stored_settings *stored, enum option option, const char *value)
{
	const bool secret = (option_table[option].traits & NEVER_STORED) != 0;

	if (option == OPT_SAVE)
		stored->save = true;
	else if (option == OPT_NO_CONFIG)
		stored->ignore = true;
	else
		add_setting(stored,
		    &(struct setting){ option,
			value != NULL && !secret ? xstrdup(value) : NULL,
			.rank = FLAG_RANK });
}

static bool
find_keyword(enum option *found, const char *word, struct error *error)
{
	size_t nearest = KEYWORD_NEAR + 1;
	enum option near = OPT_COUNT;

	for (*found = 0; *found < OPT_COUNT; (*found)++) {
		const size_t distance =
		    keyword_distance(word, option_keyword(*found).text);

		if (option_table[*found].traits & NEVER_STORED) {
			if (distance == 0)
				return fail(error,
				    "--%s is never stored; give it as a flag",
				    option_name(*found));
		} else if (distance == 0) {
			return true;
		} else if (distance < nearest) {
			nearest = distance;
			near = *found;
		}
	}

	/* Only a near miss is repeated: another word may be a pasted key. */
	if (near != OPT_COUNT)
		return fail(error, "unknown keyword %.40s; did you mean %s?",
		    word, option_keyword(near).text);
	if (keyword_distance(word, "Project") <= KEYWORD_NEAR ||
	    keyword_distance(word, "Agent") <= KEYWORD_NEAR)
		return fail(error,
		    "unknown keyword %.40s; a block begins with Project or Agent",
		    word);
	return fail(error,
	    "unknown keyword; they are the flags, such as AllowHost for --allow-host");
}

static bool
is_one_of(const char *word, const char *a, const char *b)
{
	return strcasecmp(word, a) == 0 || strcasecmp(word, b) == 0;
}

/* Fill in the option and the value from ->line. */
static bool
read_setting(struct setting *setting, bool for_agent, struct error *error)
{
	const struct keyword_line *line = setting->line;
	const char *value = line->values.count > 0 ? line->values.items[0] : "";
	const struct option_row *row;

	if (strncasecmp(line->keyword, "sovguard", strlen("sovguard")) == 0)
		return fail(error,
		    "SovGuard's settings are not kept here; use `jailbox config set`");
	if (!find_keyword(&setting->option, line->keyword, error))
		return false;
	row = &option_table[setting->option];
	if (for_agent && (row->forms & FORM_RUN) == 0)
		return fail(error,
		    "%s is for sessions, and an Agent block is for `jailbox run`; %s",
		    line->keyword,
		    setting->option == OPT_WRITE ?
			"the keyword for its --write is WriteDirectly" :
			"move it to a Project block");
	if (line->values.count > 1)
		return fail(error,
		    "%s takes one value; quote one that has spaces, and give each a line of its own",
		    line->keyword);
	if (row->flag.value == NULL) {
		setting->off = is_one_of(value, "no", "false");
		return setting->off || line->values.count == 0 ||
		    is_one_of(value, "yes", "true") ||
		    fail(error, "%s takes yes or no", line->keyword);
	}
	if (value[0] == '\0')
		return fail(error, "%s needs a value: %s %s", line->keyword,
		    line->keyword, row->flag.value);
	setting->off = strcmp(value, "none") == 0;
	if (!setting->off)
		setting->value = row->traits & NAMES_FILE ? expand_home(value) :
							    xstrdup(value);
	return setting->off || setting->value != NULL ||
	    fail(error, "%s needs a path that begins with / or ~/",
		line->keyword);
}

static size_t
indentation(const struct keyword_line *line)
{
	return line->keyword_start - line->start;
}

/* Begin the block of `line`, by changing what its settings will `share`. */
static bool
enter_block(struct stored_settings *stored, struct setting *share,
    bool *for_agent, const struct keyword_line *line, struct error *error)
{
	const struct strlist *agents;
	struct block block;
	bool good, named;

	/* Read as a block of its own, it would hold for more than was meant. */
	if (share->block != NULL &&
	    indentation(line) > indentation(share->block))
		return fail(error,
		    "blocks do not nest; for one agent in one project, write `Project DIR Agent NAME`");
	good = block_read(&block, line, stored->project, error);
	agents = &block.agents;
	*for_agent = agents->count > 0;
	named = stored->agent != NULL && strlist_has(agents, stored->agent);

	*share = (struct setting){ .block = line };
	if (block.match != MATCH_NONE &&
	    (!*for_agent || named ||
		(stored->agent != NULL && strlist_has(agents, "*"))))
		share->rank = 3 * block.match + *for_agent + named;
	if (block.match == MATCH_EXACT &&
	    (stored->agent != NULL ? named : !*for_agent))
		stored->own_block =
		    block.patterns == 1 && agents->count <= 1 ? line : NULL;
	for (size_t i = 0; block.match != MATCH_NONE && i < agents->count; i++)
		if (!strlist_has(&stored->agents, agents->items[i]))
			strlist_add(&stored->agents, agents->items[i]);
	strlist_free(&block.agents);
	return good;
}

static bool
check_version(
    const struct keyword_line *line, size_t index, struct error *error)
{
	if (line->values.count != 1 ||
	    strcmp(line->values.items[0], STORED_VERSION) != 0)
		return fail(error,
		    "this Jailbox reads only Version " STORED_VERSION
		    "; upgrade it");
	return index == 0 || fail(error, "Version must come first");
}

/* Keep a setting if it is for this command. A rank of 0 is for another. */
static bool
take_setting(struct stored_settings *stored, struct setting setting,
    bool for_agent, struct error *error)
{
	const struct option_row *row;

	if (!read_setting(&setting, for_agent, error))
		return false;
	row = &option_table[setting.option];
	setting.needs_agent_block =
	    stored->form == FORM_RUN && (row->traits & PER_AGENT) && !for_agent;
	if (setting.rank != 0 && (row->forms & stored->form))
		add_setting(stored, &setting);
	else
		free(setting.value);
	return true;
}

static int
compare_settings(const void *left, const void *right)
{
	const struct setting *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

/* The part of a value before its "=" or ":": a variable, or the host's port. */
static struct span
key_of(const struct setting *setting)
{
	return SPAN(setting->value, strcspn(setting->value, "=:"));
}

/* AllowAddr adds to the internet, where AllowHost narrows it. */
static bool
would_open_network(const struct setting *high, const struct setting *low)
{
	return high->option == OPT_ALLOW_ADDR && low->option == OPT_NO_NET;
}

bool
setting_overrides(const struct setting *high, const struct setting *low)
{
	const unsigned int traits = option_table[high->option].traits;
	const bool same = high->option == low->option;

	if (same && (high->off || (traits & REPEATS) == 0))
		return true;
	if (high->off || low->off)
		return false;
	if (same && strcmp(high->value, low->value) == 0)
		return true;

	/* Lines of one block agree or clash just as flags of one command do. */
	if (high->rank == low->rank && high->block == low->block)
		return false;
	if (same)
		return (traits & REPLACES) ||
		    ((traits & KEYED) && span_equal(key_of(high), key_of(low)));
	if ((high->option == OPT_ENV && low->option == OPT_SECRET) ||
	    (high->option == OPT_SECRET && low->option == OPT_ENV))
		return span_equal(key_of(high), key_of(low));
	return options_exclude(high->option, low->option) &&
	    !would_open_network(high, low);
}

static bool
stands(const struct setting *setting)
{
	return setting->overridden_by == NULL && !setting->needs_agent_block;
}

static bool
is_in_force(const struct setting *setting)
{
	return setting->line != NULL && !setting->off && stands(setting);
}

static void
find_overridden(struct stored_settings *stored)
{
	struct setting *const all = stored->settings;
	const struct setting *tools_only = NULL;

	for (size_t low = stored->count; low-- > 0;) {
		for (size_t high = low + 1;
		     high < stored->count && stands(&all[low]); high++)
			if (stands(&all[high]) &&
			    setting_overrides(&all[high], &all[low]))
				all[low].overridden_by = &all[high];
		if (all[low].option == OPT_TOOLS_ONLY && !all[low].off &&
		    stands(&all[low]))
			tools_only = &all[low];
	}

	/* Such a box has no view of the project; its session has these rules.
	 */
	for (size_t i = 0; tools_only != NULL && i < stored->count; i++)
		if (all[i].line != NULL &&
		    (all[i].option == OPT_EXCLUDE ||
			all[i].option == OPT_ALLOW))
			all[i].overridden_by = tools_only;
}

/* A box refuses such a pair of flags too, but could not name the lines. */
static bool
check_agreement(const struct stored_settings *stored, struct error *error)
{
	const struct setting *const all = stored->settings;

	for (size_t i = 0; i < stored->count; i++) {
		for (size_t j = 0; stands(&all[i]) && !all[i].off && j < i;
		     j++) {
			if (!is_in_force(&all[j]))
				continue;
			if (would_open_network(&all[i], &all[j]))
				return keyword_fail(error, &stored->file,
				    all[j].line,
				    "%s holds, and to lift it for an address would open the whole internet; allow a host as well, or write `NoNet no` for this project",
				    all[j].line->keyword);
			if (all[i].line != NULL &&
			    options_exclude(all[i].option, all[j].option))
				return keyword_fail(error, &stored->file,
				    all[i].line,
				    "%s contradicts %s on line %zu; remove one of them",
				    all[i].line->keyword, all[j].line->keyword,
				    all[j].line->number);
		}
	}
	return true;
}

bool
stored_select(struct stored_settings *stored, struct error *error)
{
	const struct keyword_file *file = &stored->file;
	struct setting share = { .rank = 3 * MATCH_ANY };
	bool for_agent = false;

	for (size_t i = 0; i < file->count; i++) {
		const struct keyword_line *line = &file->lines[i];
		struct error cause;
		bool good;

		share.line = line;
		if (keyword_is(line->keyword, "Version"))
			good = check_version(line, i, &cause);
		else if (begins_block(line))
			good = enter_block(
			    stored, &share, &for_agent, line, &cause);
		else
			good = take_setting(stored, share, for_agent, &cause);
		if (good && stored->count > SETTINGS_MAX)
			good = fail(&cause,
			    "at most %d settings may hold for one command",
			    SETTINGS_MAX);
		if (!good)
			return keyword_fail(
			    error, file, line, "%s", cause.text);
	}
	if (stored->count > 0)
		qsort(stored->settings, stored->count, sizeof(struct setting),
		    compare_settings);
	find_overridden(stored);
	return (stored->form & (FORM_BOX | FORM_RUN)) == 0 ||
	    check_agreement(stored, error);
}

static void
summarise(struct stored_settings *stored)
{
	autobuf struct buf text = { 0 };
	bool named[OPT_COUNT] = { false };
	autofree char *path = NULL;

	for (size_t i = 0; i < stored->count; i++) {
		const enum option option = stored->settings[i].option;

		if (!is_in_force(&stored->settings[i]) || named[option])
			continue;
		named[option] = true;
		buf_printf(&text, "%s%s", text.len > 0 ? ", " : "",
		    option_keyword(option).text);
	}
	if (text.len == 0)
		return;
	path = abbreviate_home(stored->file.path);
	stored->summary = xasprintf("%s from %s", buf_cstr(&text), path);
}

/* Kept homes and drafts are in the directories under the state directory. */
static bool
check_place(const char *path, struct error *error)
{
	autofree char *state = state_locate(error);
	struct strlist trail = { 0 };
	bool good = true;

	path_trail(&trail, path);
	for (size_t i = 0; state != NULL && i < trail.count; i++)
		if (path_within(trail.items[i], state) &&
		    strrchr(trail.items[i], '/') >
			trail.items[i] + strlen(state))
			good = fail(error,
			    "%s leads into the state directory, where boxes write; keep it elsewhere",
			    path);
	strlist_free(&trail);
	return good;
}

void
stored_load(struct stored_settings *stored, const char *dir)
{
	autofree char *directory = config_directory();
	struct keyword_file *file = &stored->file;
	struct error error;

	/* Whoever opens the project will say what is wrong with `dir`. */
	if (stored->ignore || directory == NULL ||
	    (stored->project = realpath(dir, NULL)) == NULL)
		return;
	file->path = xasprintf("%s/" CONFIG_FILE_NAME, directory);
	if (!keyword_file_load(file, &error) ||
	    (file->count > 0 && !check_place(file->path, &error)) ||
	    !stored_select(stored, &error))
		fatal_usage("%s", error.text);
	summarise(stored);
}

void
stored_apply(const struct stored_settings *stored,
    void (*handle)(void *arg, const struct setting *setting), void *arg)
{
	for (size_t i = 0; i < stored->count; i++) {
		const struct setting *setting = &stored->settings[i];
		autofree char *place = NULL;

		if (!is_in_force(setting))
			continue;
		place = xasprintf(
		    "%s, line %zu", stored->file.path, setting->line->number);
		log_set_context(place);
		if ((option_table[setting->option].traits & NAMES_FILE) &&
		    path_leads_through(setting->value, stored->project))
			fatal_usage(
			    "%s leads through the project, where an agent could replace it; name a path outside",
			    setting->value);
		handle(arg, setting);
		log_set_context(NULL);
	}
}

void
stored_free(struct stored_settings *stored)
{
	for (size_t i = 0; i < stored->count; i++)
		free(stored->settings[i].value);
	free(stored->settings);
	free(stored->project);
	free(stored->summary);
	strlist_free(&stored->agents);
	keyword_file_free(&stored->file);
	*stored = (struct stored_settings){ 0 };
}
