/*
 * A file comes back under its old name before its new one is removed or
 * overwritten. Only what stands in the way of a change of type goes earlier.
 */
#include "jbx-monitor/batch/order.h"

#include <sys/stat.h>

#include <string.h>

#include "common/policy/path.h"

#define NONE UINT64_MAX

enum stage {
	STAGE_CREATE,
	STAGE_MAKE_WAY, /* remove what is at or under a retyped path */
	STAGE_RETYPE,   /* create what it made way for */
	STAGE_OVERWRITE,
	STAGE_REMOVE,
	STAGE_COUNT
};

struct slot {
	enum stage stage;
	uint64_t home;   /* the step that puts this one's file back, or NONE */
	uint64_t waiter; /* the step to place after this one, or NONE */
	bool taken;
	size_t place; /* from 1, once it has one */
};

static uint64_t
lookup(const struct strmap *map, struct span key)
{
	uint64_t value;

	return strmap_get(map, key, &value) ? value : NONE;
}

static bool
is_under(const struct strmap *paths, const char *path)
{
	for (const char *end = path; *end != '\0';) {
		end = strchrnul(end + 1, '/');
		if (strmap_get(paths, SPAN(path, (size_t)(end - path)), NULL))
			return true;
	}
	return false;
}

static enum stage
stage_of(const struct change *step, const struct strmap *retyped)
{
	if (step->after.type == FT_ABSENT)
		return is_under(retyped, step->path) ? STAGE_MAKE_WAY :
						       STAGE_REMOVE;
	if (state_has_content(&step->before))
		return STAGE_OVERWRITE;
	return is_under(retyped, step->path) ? STAGE_RETYPE : STAGE_CREATE;
}

static void
find_stages(struct slot *slots, const struct changes *net)
{
	struct strmap seen = { 0 }, retyped = { 0 };

	/* Only a path that changes its type has two steps. */
	for (size_t i = 0; i < net->count; i++) {
		const struct span path = span_of(net->items[i].path);

		strmap_put(
		    strmap_get(&seen, path, NULL) ? &retyped : &seen, path, 0);
	}
	for (size_t i = 0; i < net->count; i++)
		slots[i].stage = stage_of(&net->items[i], &retyped);
	strmap_free(&seen);
	strmap_free(&retyped);
}

/* A file is known by the moves that it made, or else by its content. */
static void
find_homes(
    struct slot *slots, const struct changes *net, const struct changes *moves)
{
	struct strmap by_name = { 0 }, by_content = { 0 };

	for (size_t i = 0; i < net->count; i++) {
		const struct change *step = &net->items[i];

		if (state_has_content(&step->after)) {
			strmap_put(&by_name, span_of(step->path), i);
			strmap_put(
			    &by_content, digest_span(&step->after.hash), i);
		}
	}
	for (size_t i = 0; i < moves->count; i++) {
		const struct span from = span_of(moves->items[i].from);

		strmap_put(&by_name, span_of(moves->items[i].path),
		    lookup(&by_name, from));
		strmap_put(&by_name, from, NONE);
	}
	for (size_t i = 0; i < net->count; i++) {
		const struct change *step = &net->items[i];
		uint64_t home = lookup(&by_name, span_of(step->path));

		if (home == NONE || home == i)
			home = lookup(
			    &by_content, digest_span(&step->before.hash));
		slots[i].home = state_has_content(&step->before) ? home : NONE;
	}
	strmap_free(&by_name);
	strmap_free(&by_content);
}

/* Append a step, after the chain of overwrites that put its file back. */
static void
place(struct changes *out, size_t *needs, const struct changes *net,
    struct slot *slots, uint64_t at)
{
	slots[at].taken = true;
	slots[at].waiter = NONE;
	for (uint64_t home; (home = slots[at].home) != NONE &&
	     !slots[home].taken && slots[home].stage == STAGE_OVERWRITE;
	     at = home) {
		slots[home].taken = true;
		slots[home].waiter = at;
	}
	for (; at != NONE; at = slots[at].waiter) {
		const uint64_t home = slots[at].home;

		needs[out->count] = home != NONE ? slots[home].place : 0;
		changes_add(out, &net->items[at]);
		slots[at].place = out->count;
	}
}

bool
is_read_only_directory(const struct file_state *state)
{
	return state->type == FT_DIRECTORY &&
	    (state->mode & S_IRWXU) != S_IRWXU;
}

/* Split the modes of read-only directories off the changes inside them. */
static void
list_phases(const struct net_changes *effect, struct changes *opening,
    struct changes *net, struct changes *closing)
{
	struct net_changes first = { 0 }, middle = { 0 }, last = { 0 };
	struct strmap parents = { 0 };

	for (size_t i = 0; i < effect->paths.count; i++) {
		const char *path = effect->paths.items[i].path;

		if (path_name(path) > path)
			strmap_put(&parents,
			    SPAN(path, (size_t)(path_name(path) - path - 1)),
			    0);
	}
	for (size_t i = 0; i < effect->paths.count; i++) {
		const struct change *whole = &effect->paths.items[i];
		const bool parent =
		    strmap_get(&parents, span_of(whole->path), NULL);
		struct change open = *whole;

		if (parent && is_read_only_directory(&whole->before)) {
			open.before.mode |= S_IRWXU;
			net_changes_add(&first,
			    &(struct change){
				open.path, NULL, whole->before, open.before });
		}
		if (parent && is_read_only_directory(&whole->after)) {
			open.after.mode |= S_IRWXU;
			net_changes_add(&last,
			    &(struct change){
				open.path, NULL, open.after, whole->after });
		}
		net_changes_add(&middle, &open);
	}
	net_changes_list(&first, opening);
	net_changes_list(&middle, net);
	net_changes_list(&last, closing);
	net_changes_free(&first);
	net_changes_free(&middle);
	net_changes_free(&last);
	strmap_free(&parents);
}

size_t *
order_steps(struct changes *steps, const struct net_changes *effect,
    const struct changes *moves)
{
	struct changes net = { 0 }, closing = { 0 };
	autofree struct slot *slots = NULL;
	size_t *needs;

	list_phases(effect, steps, &net, &closing);
	needs =
	    xcalloc(steps->count + net.count + closing.count, sizeof(*needs));
	slots = xcalloc(net.count, sizeof(*slots));
	find_stages(slots, &net);
	find_homes(slots, &net, moves);
	for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
		for (size_t i = 0; i < net.count; i++)
			if (slots[i].stage == stage && !slots[i].taken)
				place(steps, needs, &net, slots, i);
	for (size_t i = closing.count; i > 0; i--)
		changes_add(steps, &closing.items[i - 1]);
	changes_free(&net);
	changes_free(&closing);
	return needs;
}
