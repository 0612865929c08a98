#include "common/txn/net_changes.h"

#include <stdlib.h>
#include <string.h>

static const struct file_state absent = { .type = FT_ABSENT };

static void
note(struct net_changes *effect, char *path, struct file_state before,
    struct file_state after)
{
	struct change *known;
	uint64_t index;

	before.content = after.content = SPAN(NULL, 0);
	if (!strmap_get(&effect->index, span_of(path), &index)) {
		strmap_put(&effect->index, span_of(path), effect->paths.count);
		changes_add(&effect->paths,
		    &(struct change){
			.path = path, .before = before, .after = after });
		return;
	}
	known = &effect->paths.items[index];

	/*
	 * Two writes may both plan the same new directory, and a crash leaves
	 * the second's plan in the log. It was no more absent then than it is
	 * now.
	 */
	if (known->after.type == FT_DIRECTORY && before.type == FT_ABSENT &&
	    after.type == FT_DIRECTORY)
		before = known->after;
	if (!state_equal(&known->after, &before)) {
		/* Nothing of ours is under their change if we had made none. */
		if (state_equal(&known->before, &known->after) ||
		    state_equal(&known->before, &before)) {
			known->before = before;
		} else {
			strmap_put(&effect->interrupted, span_of(path), 0);
			if (effect->keep_others)
				known->before = before;
		}
	}
	known->after = after;
}

void
net_changes_add(struct net_changes *effect, const struct change *change)
{
	if (change->from != NULL)
		note(effect, change->from, change->after, absent);
	note(effect, change->path, change->before, change->after);
}

static int
compare_paths(const void *a, const void *b)
{
	return strcmp(
	    ((const struct change *)a)->path, ((const struct change *)b)->path);
}

void
net_changes_list(const struct net_changes *effect, struct changes *net)
{
	const size_t count = effect->paths.count;
	autofree struct change *sorted = xcalloc(count, sizeof(*sorted));

	for (size_t i = 0; i < count; i++)
		sorted[i] = effect->paths.items[i];
	qsort(sorted, count, sizeof(*sorted), compare_paths);

	/* What goes, children first; then what comes, parents first. */
	for (size_t i = count; i > 0; i--) {
		struct change *change = &sorted[i - 1];

		if (change->before.type != FT_ABSENT &&
		    change->before.type != change->after.type) {
			changes_add(net,
			    &(struct change){ .path = change->path,
				.before = change->before });
			change->before = absent;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (!state_equal(&sorted[i].before, &sorted[i].after))
			changes_add(net, &sorted[i]);
}

void
net_changes_free(struct net_changes *effect)
{
	changes_free(&effect->paths);
	strmap_free(&effect->index);
	strmap_free(&effect->interrupted);
}
