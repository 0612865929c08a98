#include "jbx-sandbox/draft/links.h"

#include <unistd.h>

#include "common/policy/path.h"

/* The names that are looked up for one link. This also ends a loop. */
#define STEPS_MAX 128

struct follower {
	const struct layers *root;
	const char *host_path;
	bool as_box;
	struct buf place; /* holds no link; empty at the root */
	struct buf todo;
};

static void
go_up(struct buf *place)
{
	while (place->len > 0 && place->data[--place->len] != '/')
		continue;
}

/* Put the target of the link at `place` in front of what is left to do. */
static bool
expand(struct follower *f, const char *target)
{
	autobuf struct buf rest = buf_move(&f->todo);

	go_up(&f->place);
	if (target[0] == '/') {
		if (!path_within(target, f->host_path))
			return false;
		target += strlen(f->host_path);
		f->place.len = 0;
	}
	buf_printf(&f->todo, "%s/%s", target, buf_cstr(&rest));
	return true;
}

static bool
step(struct follower *f, const char *name)
{
	autolayers struct layers dir = LAYERS_CLOSED;
	char target[LIMIT_PATH + 1] = "";
	struct node node;

	if (strcmp(name, "..") == 0) {
		const bool inside = f->place.len > 0;

		go_up(&f->place);
		return inside;
	}
	if (name[0] == '\0' || strcmp(name, ".") == 0)
		return true;
	path_append(&f->place, name);
	if (!path_is_clean(buf_cstr(&f->place)) ||
	    !layers_parent(f->root, buf_cstr(&f->place), &dir) ||
	    !layers_look(&dir, name, &node))
		return false;
	if (!S_ISLNK(f->as_box ? node.new.st_mode : node.old.st_mode))
		return true;
	return readlinkat(f->as_box && node.in_upper ? dir.upper : dir.project,
		   name, target, LIMIT_PATH) > 0 &&
	    expand(f, target);
}

char *
link_follow(const struct layers *root, const char *host_path, const char *path,
    const char *target, bool as_box)
{
	struct follower f = { root, host_path, as_box };
	char *end = NULL;
	bool inside;

	buf_add_str(&f.place, path);
	inside = expand(&f, target);
	for (size_t steps = 0; inside && f.todo.len > 0; steps++) {
		const size_t len = strcspn(buf_cstr(&f.todo), "/");
		autofree char *name = xstrndup(buf_cstr(&f.todo), len);

		buf_consume(&f.todo, len + 1);
		inside = steps < STEPS_MAX && step(&f, name);
	}
	if (inside)
		end = xstrdup(f.place.len > 0 ? buf_cstr(&f.place) : ".");
	buf_free(&f.place);
	buf_free(&f.todo);
	return end;
}
