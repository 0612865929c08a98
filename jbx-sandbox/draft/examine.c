#include "jbx-sandbox/draft/examine.h"

#include <sys/param.h>

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/policy/path.h"
#include "common/text/diff.h"
#include "jbx-sandbox/draft/links.h"
#include "jbx-sandbox/draft/sketch.h"
#include "jbx-sandbox/guard/danger.h"
#include "jbx-sandbox/inspect.h"
#include "jbx-sandbox/reader/resolve.h"
#include "jbx-sandbox/reader/source.h"

void
examiner_free(struct examiner *examiner)
{
	buf_free(&examiner->old);
	buf_free(&examiner->new);
	buf_free(&examiner->flags);
	for (enum reach reach = 0; reach < REACH_COUNT; reach++)
		free(examiner->reaches[reach]);
}

enum status
content_read(
    int dir, const char *name, uint64_t offset, size_t most, struct buf *out)
{
	autoclose int fd = -1;
	struct stat st;
	const enum status status = open_entry(dir, name, &st, &fd);
	ssize_t len;

	out->len = 0;
	if (status != ST_OK)
		return status;
	if (S_ISLNK(st.st_mode)) {
		len = readlinkat(dir, name,
		    (char *)buf_reserve(out, LIMIT_PATH), LIMIT_PATH);
	} else if (S_ISREG(st.st_mode) && offset <= (uint64_t)st.st_size) {
		most = (size_t)MIN(most, (uint64_t)st.st_size - offset);
		len = pread(fd, buf_reserve(out, most), most, (off_t)offset);
	} else {
		return ST_CONFLICT;
	}
	if (len == -1)
		return status_from_errno(errno);
	out->len = (size_t)len;
	return ST_OK;
}

bool
content_is_binary(struct span content)
{
	return memchr(content.data, '\0', content.len) != NULL;
}

/* Hash one side. Its content is left in `content` if it is within LIMIT_FILE.
 */
static bool
hash_side(int dir, const char *name, struct file_state *state, uint64_t *size,
    struct buf *content)
{
	struct inspection found = { .fd = -1 };
	enum status status;

	content->len = 0;
	if (!state_has_content(state))
		return true;
	if (*size <= LIMIT_FILE) {
		status = content_read(dir, name, 0, LIMIT_FILE, content);
		state->hash = digest_of(buf_span(content));
		*size = content->len;
		return status == ST_OK;
	}
	status = inspect_at(dir, name, LIMIT_DRAFT_FILE, &found);
	state->hash = found.state.hash;
	cleanup_close(&found.fd);
	return status == ST_OK;
}

/* This also hides the file, here and in the monitor, if it holds a secret. */
static enum status
scan_for_secrets(struct job *job, int dir, const char *name, const char *path)
{
	autosource struct source source = { 0 };
	autobuf struct buf buffer = { 0 };

	if (source_open(&source, job, dir, name, path, &buffer) == ST_OK)
		while (source_next(&source))
			continue;
	return source.status;
}

/* Prose that is harmless in a README is not under a link named install.sh. */
static void
score_end(
    struct examiner *e, struct draft_entry *entry, int dir, const char *end)
{
	autobuf struct buf text = { 0 }, flags = { 0 };
	uint8_t score;

	if (content_read(dir, path_name(end), 0, LIMIT_FILE, &text) != ST_OK)
		return;
	e->bytes += text.len;
	score = danger_score(
	    end, buf_span(&text), entry->path, buf_span(&text), &flags);
	if (score <= entry->score)
		return;
	entry->score = score;
	e->flags.len = 0;
	buf_add_span(&e->flags, buf_span(&flags));
}

/* Either side's file may be the one that is there once the link is applied. */
static void
score_link(struct examiner *e, struct draft_entry *entry, const char *end)
{
	autolayers struct layers dir = LAYERS_CLOSED;
	struct node node;

	if (view_may_read(e->job->view, end, false) != ST_OK ||
	    !layers_parent(e->root, end, &dir) ||
	    !layers_look(&dir, path_name(end), &node))
		return;
	if (S_ISREG(node.old.st_mode))
		score_end(e, entry, dir.project, end);
	if (S_ISREG(node.new.st_mode) && node.in_upper)
		score_end(e, entry, dir.upper, end);
}

/* What a link leads to may be hidden for its content. */
static void
follow_link(struct examiner *e, struct draft_entry *entry, enum reach reach)
{
	const char *target =
	    reach == REACH_OLD ? entry->old_target : entry->new_target;
	struct view *view = e->job->view;
	autoplace struct place place = { 0 };
	char *end;

	if (target == NULL)
		return;
	end = link_follow(e->root, view->host_path, entry->path, target,
	    reach == REACH_IN_BOX);
	free(e->reaches[reach]);
	entry->reaches[reach] = e->reaches[reach] = end;
	if (end == NULL)
		return;
	if (resolve(view, end, GOAL_EXISTING, &place) == ST_OK &&
	    place.type == FT_FILE && (uint64_t)place.st.st_size <= LIMIT_FILE) {
		e->bytes += (uint64_t)place.st.st_size;
		scan_for_secrets(
		    e->job, place.dir, place.name, place_path(&place));
	}
	if (reach != REACH_OLD)
		score_link(e, entry, end);
}

void
content_count_lines(
    struct span old, struct span new, uint64_t *added, uint64_t *removed)
{
	struct diff diff;

	if (content_is_binary(old) || content_is_binary(new))
		return;
	diff_compute(&diff, old, new);
	for (size_t i = 0; i < diff.count; i++) {
		*added += diff.edits[i].new_count;
		*removed += diff.edits[i].old_count;
	}
	diff_free(&diff);
}

static void
judge_contents(struct examiner *e, struct draft_entry *entry)
{
	struct span old = buf_span(&e->old), new = buf_span(&e->new);

	if (entry->before.type != FT_FILE)
		old.len = 0;
	if (entry->after.type != FT_FILE)
		new.len = 0;
	e->flags.len = 0;
	if (new.len > 0)
		entry->score =
		    danger_score(entry->path, old, entry->path, new, &e->flags);
	if (e->count_lines &&
	    MAX(entry->old_size, entry->new_size) <= LIMIT_FILE)
		content_count_lines(
		    old, new, &entry->lines_added, &entry->lines_removed);
	if (entry->before.type == FT_ABSENT || entry->after.type == FT_ABSENT) {
		const struct span only = new.len > 0 ? new : old;

		if (only.len <= LIMIT_SKETCHED && !content_is_binary(only))
			entry->sketch = sketch_of(only);
	}
	for (enum reach reach = 0; reach < REACH_COUNT; reach++)
		follow_link(e, entry, reach);
	entry->flags = buf_cstr(&e->flags);
}

static enum examined
read_sides(struct examiner *e, const struct layers *dir,
    const struct node *node, struct draft_entry *entry)
{
	if (MAX(entry->old_size, entry->new_size) > LIMIT_DRAFT_FILE)
		return EXAMINED_TOO_LARGE;
	if (e->bytes + entry->old_size + entry->new_size > LIMIT_DRAFT_BYTES)
		return EXAMINED_TOO_MUCH;
	e->bytes += entry->old_size + entry->new_size;
	if (!hash_side(dir->project, node->name, &entry->before,
		&entry->old_size, &e->old) ||
	    !hash_side(dir->upper, node->name, &entry->after, &entry->new_size,
		&e->new))
		return EXAMINED_UNREADABLE;
	if (state_equal(&entry->before, &entry->after))
		entry->changes = 0;
	if (entry->changes == 0 || entry->examined == EXAMINED_HIDDEN ||
	    entry->before.type != FT_FILE)
		return entry->examined;
	switch (
	    scan_for_secrets(e->job, dir->project, node->name, entry->path)) {
	case ST_OK:
		return EXAMINED_WHOLLY;
	case ST_EXCLUDED:
		return EXAMINED_HIDDEN;
	default:
		return EXAMINED_UNREADABLE;
	}
}

void
examine(struct examiner *e, const struct layers *dir, const struct node *node,
    struct draft_entry *entry)
{
	entry->changes = 1;
	entry->examined = read_sides(e, dir, node, entry);
	entry->blank = entry->after.type == FT_FILE &&
	    (e->new.len > 0 ? e->new.data[e->new.len - 1] == '\0' :
			      entry->new_size == 0 || node->new.st_blocks == 0);
	if (entry->examined != EXAMINED_WHOLLY) {
		entry->before.hash = (struct digest){ 0 };
		return;
	}
	if (entry->before.type == FT_SYMLINK)
		entry->old_target = buf_cstr(&e->old);
	if (entry->after.type == FT_SYMLINK)
		entry->new_target = buf_cstr(&e->new);
	if (entry->changes > 0)
		judge_contents(e, entry);
}
