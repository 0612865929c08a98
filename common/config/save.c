/* --save: put a command's flags in the file, and disturb nothing else there. */
#include <sys/file.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/config/blocks.h"
#include "common/config/places.h"
#include "common/config/stored.h"
#include "common/state/state.h"

/* Keys are longer than this, and most plain values are not. */
#define VARIABLE_VALUE_MAX 15

/* Shorter values, such as "1" and "true", are alike by chance. */
#define DISTINCT_VALUE_MIN 6

/* Is NAME=VALUE plainly no secret, and not taken from the environment? */
static bool
is_plain_variable(const char *pair)
{
	static const char *const signs[] = { "auth", "cred", "key", "pass",
		"pwd", "secret", "token", "@" };
	const char *value = strchr(pair, '=');

	if (value++ == NULL)
		return true;
	for (size_t i = 0; i < nitems(signs); i++)
		if (strcasestr(pair, signs[i]) != NULL)
			return false;
	for (char **each = environ; *each != NULL; each++) {
		const char *other = strchrnul(*each, '=');

		if (strcmp(*each, pair) == 0 ||
		    (strlen(other) > DISTINCT_VALUE_MIN &&
			strstr(value, other + 1) != NULL))
			return false;
	}
	return strlen(value) <= VARIABLE_VALUE_MAX;
}

/* A path that means the same from any directory, for the caller to free. */
static char *
lasting_path(const struct setting *flag, const char *project)
{
	char *path;

	if (flag->value[0] == '/' && !path_leads_through(flag->value, project))
		return xstrdup(flag->value);
	path = realpath(flag->value, NULL);
	if (path == NULL || path_leads_through(path, project))
		fatal_usage(
		    "cannot save --%s %s: it must exist, outside the project",
		    option_name(flag->option), flag->value);
	return path;
}

static void
choose_flags(struct stored_settings *to, const struct stored_settings *from,
    const char *project)
{
	for (size_t i = 0; i < from->count; i++) {
		const struct setting *flag = &from->settings[i];
		const unsigned int traits = option_table[flag->option].traits;
		autofree char *path = NULL;

		if (flag->line != NULL)
			continue;
		if (traits & NAMES_FILE)
			path = lasting_path(flag, project);
		if (traits & NEVER_STORED)
			log_warn(
			    "--%s is never saved", option_name(flag->option));
		else if (flag->option == OPT_ENV &&
		    !is_plain_variable(flag->value))
			log_warn(
			    "--env %.*s is not saved, as its value may be a secret; export it and give only its name, or edit the file",
			    (int)strcspn(flag->value, "="), flag->value);
		else
			stored_note_flag(to, flag->option,
			    path != NULL ? path : flag->value);
	}
}

static void
put_value(struct buf *out, const char *value)
{
	buf_add_str(out, " ");
	if (strcmp(value, "none") == 0 || !keyword_add_value(out, value))
		fatal_usage(
		    "the file has no way to hold \"%s\"; nothing was saved",
		    value);
}

static void
put_setting(struct buf *out, const struct setting *flag)
{
	autofree char *path = option_table[flag->option].traits & NAMES_FILE ?
	    abbreviate_home(flag->value) :
	    NULL;

	buf_add_str(out, option_keyword(flag->option).text);
	put_value(out,
	    path != NULL            ? path :
		flag->value != NULL ? flag->value :
				      "yes");
}

static void
put_header(struct buf *out, const struct stored_settings *stored)
{
	autofree char *path = abbreviate_home(stored->project);
	autobuf struct buf pattern = { 0 };

	for (const char *p = path; *p != '\0'; p++)
		buf_printf(&pattern, "%s%c",
		    strchr("*?[\\", *p) != NULL ? "\\" : "", *p);
	buf_add_str(out, "Project");
	put_value(out, buf_cstr(&pattern));
	if (stored->agent != NULL) {
		buf_add_str(out, " Agent");
		put_value(out, stored->agent);
	}
}

/* The new text of the file, as it is made from the old. */
struct edit {
	const struct stored_settings *stored;
	struct buf *out;
	size_t copied; /* how much of the old text */
	bool *placed;  /* by the index of a flag: the block has it */
};

static void
copy_to(struct edit *edit, size_t offset)
{
	buf_add(edit->out, edit->stored->file.text.data + edit->copied,
	    offset - edit->copied);
	edit->copied = offset;
}

static bool
is_wanted_flag(const struct setting *setting)
{
	return setting->line == NULL && setting->overridden_by == NULL;
}

static bool
says_the_same(const struct setting *old, const struct setting *flag)
{
	return old->option == flag->option && !old->off &&
	    (old->value == NULL || strcmp(old->value, flag->value) == 0);
}

/* Keep a line, give it a flag's value, or turn it into a comment. */
static void
revise_line(struct edit *edit, const struct setting *old)
{
	const struct stored_settings *stored = edit->stored;
	bool overridden = false;

	for (size_t i = 0; i < stored->count; i++) {
		const struct setting *flag = &stored->settings[i];

		if (!is_wanted_flag(flag))
			continue;
		if (says_the_same(old, flag)) {
			edit->placed[i] = true;
			return;
		}

		/* "none" empties a list, so the flag must come after it. */
		if (old->option == flag->option && old->off)
			edit->placed[i] = false;
		if (!setting_overrides(flag, old))
			continue;
		overridden = true;
		if (old->option == flag->option &&
		    (option_table[old->option].traits & REPEATS) == 0) {
			copy_to(edit, old->line->keyword_start);
			put_setting(edit->out, flag);
			edit->copied = old->line->values_end;
			edit->placed[i] = true;
			return;
		}
	}
	if (overridden) {
		copy_to(edit, old->line->keyword_start);
		buf_add_str(edit->out, "# ");
	}
}

static void
end_line(struct buf *out, const char *ending)
{
	if (strchr("\r\n", out->data[out->len - 1]) == NULL)
		buf_add_str(out, ending);
}

void
stored_rewrite(struct buf *out, const struct stored_settings *stored)
{
	const struct keyword_file *file = &stored->file;
	const struct span text = buf_span(&file->text);
	const char *ending =
	    memchr(text.data, '\r', text.len) != NULL ? "\r\n" : "\n";
	const struct keyword_line *last = stored->own_block;
	autofree bool *placed = xcalloc(stored->count, sizeof(*placed));
	struct edit edit = { stored, out, 0, placed };
	struct span indent = span_of("\t");

	if (last == NULL) {
		buf_add_span(out,
		    text.len > 0 ?
			text :
			span_of(
			    "# Settings for Jailbox; see jailbox-config(5).\n"
			    "Version " STORED_VERSION "\n"));
		edit.copied = text.len;
		end_line(out, ending);
		buf_add_str(out, ending);
		put_header(out, stored);
	} else {
		for (size_t i = 0; i < stored->count; i++)
			if (stored->settings[i].block == stored->own_block)
				revise_line(&edit, &stored->settings[i]);
		while (last + 1 < file->lines + file->count &&
		    !begins_block(last + 1)) {
			last++;
			indent = SPAN(text.data + last->start,
			    last->keyword_start - last->start);
		}
		copy_to(&edit, last->end);
	}
	for (size_t i = 0; i < stored->count; i++) {
		if (!is_wanted_flag(&stored->settings[i]) || placed[i])
			continue;
		end_line(out, ending);
		buf_add_span(out, indent);
		put_setting(out, &stored->settings[i]);
		buf_add_str(out, ending);
	}
	if (edit.copied < text.len)
		copy_to(&edit, text.len);
}

/* Make the directory, and lock it against another --save. */
static int
lock_directory(const char *directory)
{
	autofree char *nearest = xstrdup(directory);
	struct stat st;
	int fd = -1;

	while (stat(nearest, &st) == -1 && strrchr(nearest, '/') > nearest)
		*strrchr(nearest, '/') = '\0';
	if (stat(nearest, &st) == 0 && st.st_uid != geteuid() && st.st_uid != 0)
		fatal(
		    "cannot save in %s, which is another user's; set HOME to your own home, as `sudo -H` does",
		    nearest);
	if (!make_directories(directory) ||
	    (fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) == -1 ||
	    flock(fd, LOCK_EX) == -1)
		fatal("cannot save in %s: %s", directory, strerror(errno));
	return fd;
}

/* A link, as to a repository of dotfiles, stays a link. Sets errno. */
static bool
replace_file(const char *path, struct span text)
{
	autofree char *real = resolve_existing(path);
	autofree char *copy = xstrdup(real);
	const char *name = strrchr(real, '/') + 1;
	autoclose const int dir =
	    open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat st = { .st_mode = 0600 };

	return dir != -1 &&
	    (stat(real, &st) == -1 || access(real, W_OK) == 0) &&
	    state_write_file(dir, name, text) &&
	    fchmodat(dir, name, st.st_mode & ACCESSPERMS, 0) == 0;
}

void
stored_save(const struct stored_settings *stored, const char *project)
{
	/* The file is read afresh, under the lock, and even with --no-config.
	 */
	__attribute__((cleanup(stored_free))) struct stored_settings fresh = {
		stored->form, stored->agent
	};
	__attribute__((
	    cleanup(keyword_file_free))) struct keyword_file saved = { 0 };
	autofree char *directory = NULL;
	struct error error;
	int lock;

	if (!stored->save)
		return;
	choose_flags(&fresh, stored, project);
	if (fresh.count == 0) {
		log_warn("there is no flag to save");
		return;
	}
	if ((directory = config_directory()) == NULL)
		fatal("there is no home directory to save in; set HOME");
	lock = lock_directory(directory);
	stored_load(&fresh, project);
	if (fresh.project == NULL)
		fatal("cannot save for %s: %s", project, strerror(errno));
	saved.path = xstrdup(fresh.file.path);
	stored_rewrite(&saved.text, &fresh);
	if (!keyword_file_parse(&saved, &error))
		fatal("nothing was saved: %s", error.text);
	if (!span_equal(buf_span(&saved.text), buf_span(&fresh.file.text)) &&
	    !replace_file(saved.path, buf_span(&saved.text)))
		fatal("cannot write %s: %s", saved.path, strerror(errno));
	close(lock);
	log_warn("saved the flags for this project%s in %s",
	    stored->agent != NULL ? " and agent" : "", saved.path);
}
