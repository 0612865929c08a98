#include "regress/unit/unit.h"

#include <string.h>

#include "common/txn/net_changes.h"

/* "a.c" sorts between "a" and what is under it. */
static const struct {
	const char *path;
	int parent;
} places[] = { { "a", -1 }, { "a.c", -1 }, { "a/b", 0 }, { "a/b/c", 2 },
	{ "a/d", 0 }, { "e", -1 }, { "e/f", 5 } };

struct tree {
	struct file_state at[nitems(places)];
};

static size_t
place_of(const char *path)
{
	size_t i = 0;

	while (strcmp(places[i].path, path) != 0)
		i++;
	return i;
}

/* As the writer would: only what a file system allows. */
static bool
apply(struct tree *tree, const struct change *change)
{
	const size_t i = place_of(change->path);
	const enum file_type before = change->before.type,
			     after = change->after.type;

	if (!state_equal(&tree->at[i], &change->before) ||
	    (before != after && before != FT_ABSENT && after != FT_ABSENT) ||
	    (places[i].parent != -1 &&
		tree->at[places[i].parent].type != FT_DIRECTORY))
		return false;
	for (size_t j = 0; j < nitems(places); j++)
		if (places[j].parent == (int)i &&
		    tree->at[j].type != FT_ABSENT && after != FT_DIRECTORY)
			return false;
	if (change->from != NULL)
		tree->at[place_of(change->from)] = change->before;
	tree->at[i] = change->after;
	return true;
}

static struct file_state
file(uint8_t content)
{
	return (struct file_state){ FT_FILE, 0644, { { content } } };
}

static void
wander(struct tree *tree, struct net_changes *effect, uint64_t *seed)
{
	const struct file_state states[] = { { FT_ABSENT }, { FT_ABSENT },
		{ FT_DIRECTORY, 0755 }, { FT_DIRECTORY, 0700 }, file(1),
		file(2) };

	for (int step = 0; step < 60; step++) {
		const size_t to = random_below(seed, nitems(places));
		const size_t from = random_below(seed, nitems(places));
		struct change change = { (char *)places[to].path, NULL,
			tree->at[to],
			states[random_below(seed, nitems(states))] };

		if (tree->at[to].type == FT_ABSENT &&
		    tree->at[from].type == FT_FILE) {
			change.from = (char *)places[from].path;
			change.after = tree->at[from];
		}
		if (apply(tree, &change) && effect != NULL)
			net_changes_add(effect, &change);
	}
}

static void
assert_same(const struct tree *a, const struct tree *b)
{
	for (size_t i = 0; i < nitems(places); i++)
		assert_true(state_equal(&a->at[i], &b->at[i]));
}

TEST(the_net_change_applies_forwards_and_backwards)
{
	uint64_t seed = 5;

	for (int round = 0; round < 2000; round++) {
		struct tree first = { 0 }, last, copy;
		struct net_changes effect = { 0 };
		struct changes net = { 0 };

		wander(&first, NULL, &seed);
		last = copy = first;
		wander(&last, &effect, &seed);
		net_changes_list(&effect, &net);
		assert_int_equal(effect.interrupted.count, 0);
		for (size_t i = 0; i < net.count; i++)
			assert_true(apply(&copy, &net.items[i]));
		assert_same(&copy, &last);
		for (size_t i = net.count; i > 0; i--) {
			const struct change inverse =
			    change_inverse(&net.items[i - 1]);

			assert_true(apply(&copy, &inverse));
		}
		assert_same(&copy, &first);
		changes_free(&net);
		net_changes_free(&effect);
	}
}

TEST(a_change_by_someone_else_is_noticed_and_can_be_kept)
{
	for (int keep = 0; keep <= 1; keep++) {
		struct net_changes effect = { .keep_others = keep };

		net_changes_add(&effect,
		    &(struct change){ (char *)"a", NULL, file(1), file(2) });
		net_changes_add(&effect,
		    &(struct change){ (char *)"a", NULL, file(3), file(4) });
		assert_true(
		    strmap_get(&effect.interrupted, span_of("a"), NULL));
		assert_int_equal(
		    effect.paths.items[0].before.hash.bytes[0], keep ? 3 : 1);
		assert_int_equal(effect.paths.items[0].after.hash.bytes[0], 4);

		/* Putting a file back as it was hides nothing of ours. */
		net_changes_add(&effect,
		    &(struct change){ (char *)"b", NULL, file(1), file(2) });
		net_changes_add(&effect,
		    &(struct change){ (char *)"b", NULL, file(1), file(3) });
		assert_int_equal(effect.interrupted.count, 1);
		net_changes_free(&effect);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_net_change_applies_forwards_and_backwards),
		cmocka_unit_test(
		    a_change_by_someone_else_is_noticed_and_can_be_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
