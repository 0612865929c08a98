#include "jbx-monitor/draft/picks.h"

#include <inttypes.h>

#include "common/base/limits.h"

/* A copy that lasts as long as the picks. */
static const char *
keep(struct draft_review *review, struct buf *text)
{
	strlist_add(&review->texts, buf_cstr(text));
	return review->texts.items[review->texts.count - 1];
}

static enum pick_kind
kind_of(const struct item *item)
{
	const struct change *change = &item->change;

	if (item->class == ITEM_IGNORED)
		return PICK_IGNORED;
	if (item->from != NULL)
		return PICK_RENAME;
	if (change->after.type == FT_ABSENT)
		return PICK_DELETE;
	if (change->before.type == FT_ABSENT)
		return PICK_NEW;
	return change->before.type == change->after.type ? PICK_CHANGE :
							   PICK_REPLACE;
}

static bool
is_directory(const struct item *item)
{
	const struct change *change = &item->change;

	return (change->after.type != FT_ABSENT ? change->after :
						  change->before)
		   .type == FT_DIRECTORY;
}

static const char *
obstacle_of(struct draft_review *review, const struct item *item)
{
	autobuf struct buf text = { 0 };

	if (item->class == ITEM_READY || item->class == ITEM_RISKY)
		return NULL;
	if (item->class == ITEM_IGNORED)
		buf_printf(&text, "%" PRIu64 " change%s%s", item->changes,
		    item->changes == 1 ? "" : "s",
		    item->changes > 1 && !is_directory(item) ?
			", with the files beside it" :
			"");
	else
		buf_printf(&text, "%s%s",
		    item->class == ITEM_CONFLICT ? "conflict: " : "",
		    item->note != NULL ? item->note : "");
	if (item->deletions > 0 &&
	    (item->class == ITEM_IGNORED || item->changes > 1))
		buf_printf(&text, "; %" PRIu64 " deleted", item->deletions);
	return keep(review, &text);
}

static struct pick
pick_of(struct draft_review *review, size_t index)
{
	const struct item *item = review->set.items[index];
	const struct change *change = &item->change;
	struct pick pick = { .id = index,
		.kind = kind_of(item),
		.path = change->path,
		.from = item->from != NULL ? item->from->change.path : NULL,
		.directory = is_directory(item),
		.hazard = item->hazard,
		.guard = { item->score, item->flags },
		.obstacle = obstacle_of(review, item) };

	/* The screen has words of its own for hazards and scores. */
	if (item->link_risk ||
	    (item->class == ITEM_RISKY && !pick_needs_own_answer(&pick)))
		pick.danger = item->note;
	if (item->instructions)
		pick.note = "agents follow this file";
	else if (item->unscanned && pick.danger == NULL)
		pick.note = "not fully scanned";
	return pick;
}

void
review_list(struct draft_review *review)
{
	picks_free(&review->picks);
	for (size_t i = 0; i < review->set.count; i++) {
		const struct pick pick = pick_of(review, i);

		picks_add(&review->picks, &pick);
	}
	picks_sort(&review->picks);
}

/* Have the differ compare the contents of a change, and check its reply. */
static bool
ask_differ(
    struct worker *differ, const struct change *change, struct comparison *c)
{
	autobuf struct buf body = { 0 };
	bool ok;

	buf_put_bytes(&body, change->before.content);
	buf_put_length(&body, change->after.content.len);
	worker_send(differ, MSG_COMPARE, true, &body, change->after.content);
	ok = !worker_receive(differ, MSG_COMPARED, &body).bad &&
	    comparison_take(c, change, &body);
	while (ok && !comparison_is_checked(c))
		ok = comparison_check_more(c);
	differ->lost = !ok;
	return ok;
}

/* Does a renamed file's text matter in its new place? It is then shown whole.
 */
static bool
is_shown_as_new(const struct item *item)
{
	return item->from != NULL &&
	    (item->hazard != HAZARD_NONE || item->instructions ||
		item->score >= SCORE_WARN);
}

/* The item as the console shows it: a change of type is two changes. */
static struct comparisons *
changes_of(const struct item *item)
{
	struct change both[2] = { item->change, item->change };
	struct changes changes = { both, 1 };

	if (!is_shown_as_new(item))
		both[0].before = item_origin(item)->change.before;
	if (item->from != NULL)
		both[0].from = item->from->change.path;
	else if (kind_of(item) == PICK_REPLACE) {
		both[0].after = both[1].before =
		    (struct file_state){ FT_ABSENT };
		changes.count = 2;
	}
	return comparisons_new(&changes, true);
}

static bool
has_text_to_show(const struct item *item)
{
	if (item_is_mere_rename(item))
		return is_shown_as_new(item);
	return item->change.before.type == FT_FILE ||
	    item->change.after.type == FT_FILE;
}

static void
lend(struct file_state *state, const struct buf *file, const char *target)
{
	if (state->type == FT_SYMLINK && target != NULL)
		state->content = span_of(target);
	else
		state->content =
		    state->type == FT_FILE ? buf_span(file) : span_of("");
}

struct comparisons *
review_compare(void *arg, const struct pick *pick, struct error *error)
{
	struct draft_review *review = arg;
	const struct item *item = review->set.items[pick->id];
	struct comparisons *list = changes_of(item);
	struct buf *old = &list->items->old.loaded,
		   *new = &list->items->new.loaded;
	const bool has_text = has_text_to_show(item);
	bool ok = true;

	if (has_text &&
	    (item->old_size > LIMIT_FILE || item->new_size > LIMIT_FILE))
		ok = fail(error,
		    "the file is too large to compare: %s before, %s after",
		    quota_format(QUOTA_TRANSFER, item->old_size).text,
		    quota_format(QUOTA_TRANSFER, item->new_size).text);
	else if (has_text)
		ok = changeset_load(&review->set, item, old, new, error);
	for (; ok && list->done < list->changes.count; list->done++) {
		struct change *change = &list->changes.items[list->done];

		lend(&change->before, old, item->old_target);
		lend(&change->after, new, item->new_target);
		if (has_text &&
		    (change->before.type == FT_FILE ||
			change->after.type == FT_FILE))
			ok = ask_differ(&review->differ, change,
				 &list->items[list->done]) ||
			    fail(error,
				"the differ has failed; quit, and review again");
	}
	if (ok)
		return list;
	comparisons_free(list);
	return NULL;
}

bool
review_score(void *arg, struct pick *pick, struct error *error)
{
	struct draft_review *review = arg;
	autobuf struct buf flags = { 0 };

	if (!changeset_score(&review->set, review->set.items[pick->id],
		buf_span(&pick->content), &pick->content_guard.score, &flags,
		error))
		return false;
	pick->content_guard.flags = keep(review, &flags);
	return true;
}

void
review_record(struct draft_review *review)
{
	for (size_t i = 0; i < review->picks.count; i++) {
		struct pick *pick = &review->picks.items[i];
		struct item *item = review->set.items[pick->id];
		const bool seen =
		    pick->answer != ANSWER_NONE && pick->answered_with == NULL;

		if (pick_is_taken(pick))
			item->choice = seen ? CHOICE_APPROVE : CHOICE_TAKE;
		else
			item->choice = seen ? CHOICE_REJECT : CHOICE_LEAVE;
		item->in_part = pick->answer == ANSWER_SOME_HUNKS;
		if (item->in_part)
			item->part = buf_move(&pick->content);
	}
}
