/*
 * Taking out of a draft what its project now has too, so that a box that
 * continues it sees the user's later edits. No step changes what a box would
 * see at that moment, so a kill between two loses nothing.
 */
#include "common/protocol/write_order.h"
#include "jbx-monitor/draft/internal.h"

bool
path_is_settled(const struct draft_path *path)
{
	return path->item.class == ITEM_UNCHANGED ||
	    (path->item.applied && !path->item.in_part);
}

/*
 * An opaque directory hides all of the project's at once. So what it must go on
 * hiding is first hidden name by name, and then it is made an ordinary one.
 */
static bool
needs(const struct draft_path *path, enum prune how)
{
	switch (how) {
	case PRUNE_HIDE:
		return path->parent != NULL && path->parent->covers &&
		    !path_is_settled(path) &&
		    (!path->in_upper ||
			(path->item.change.after.type == FT_DIRECTORY &&
			    !path->entered));
	case PRUNE_MERGE:
		return path->covers && path->entered;
	default:
		return path->in_upper && path_is_settled(path);
	}
}

bool
prune_draft(struct changeset *set, struct error *error)
{
	struct changeset_private *p = set->private;
	autobuf struct buf body = { 0 };

	if (!child_await(&p->pruner.child, error))
		return false;
	for (enum prune how = 0; how < PRUNE_COUNT; how++) {
		for (size_t i = p->count; i-- > 0;) {
			const char *path = p->paths[i]->item.change.path;
			enum status status;
			struct cursor in;

			if (!needs(p->paths[i], how))
				continue;
			body.len = 0;
			buf_put_u8(&body, (uint8_t)how);
			buf_put_string(&body, path);
			worker_send(
			    &p->pruner, MSG_PRUNE, true, &body, SPAN("", 0));
			in = worker_receive(&p->pruner, MSG_APPLIED, &body);
			status = write_outcome_get(&in).status;
			if (!cursor_end(&in) || status != ST_OK)
				return fail(error,
				    "cannot tidy %.400s in the draft: %s; nothing is lost, and the next apply tries again",
				    path,
				    status != ST_OK ? status_text(status) :
						      "the pruner was lost");
		}
	}
	return true;
}
