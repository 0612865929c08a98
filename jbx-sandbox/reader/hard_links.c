#include "jbx-sandbox/reader/hard_links.h"

#include <fcntl.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/base/log.h"
#include "jbx-sandbox/reader/walk.h"

/* The first two facts name the file. A new link changes the others. */
struct version {
	uint64_t facts[4];
};

#define FILE_KEY(p) SPAN(p, 2 * sizeof(uint64_t))
#define VERSION_KEY(p) SPAN(p, sizeof(struct version))

struct names {
	struct strmap hidden;   /* by FILE_KEY */
	struct strlist visible; /* paths */
	struct buf versions;    /* one for each of those */
};

static struct version
version_of(const struct stat *st)
{
	return (struct version){ { st->st_dev, st->st_ino,
	    (uint64_t)st->st_ctim.tv_sec, (uint64_t)st->st_ctim.tv_nsec } };
}

static void
note_file(
    struct names *names, struct walk *walk, const struct walk_entry *entry)
{
	struct view *view = walk->job->view;
	struct version version;
	enum reason reason;
	struct stat st;

	if (fstatat(walk_fd(walk), entry->name, &st, AT_SYMLINK_NOFOLLOW) ==
		-1 ||
	    st.st_nlink < 2)
		return;
	version = version_of(&st);
	strmap_put(&view->links.walked, VERSION_KEY(&version), true);
	reason = view_hides(view, walk->memo, entry->path, false);

	/* To be out of scope does not make a file secret, but its name may. */
	if (reason == REASON_SCOPE &&
	    view_hides_name(view, entry->name) == REASON_NONE)
		return;
	if (reason == REASON_NONE) {
		strlist_add(&names->visible, entry->path);
		buf_add(&names->versions, &version, sizeof(version));
	} else if (reason != REASON_DEPENDENCIES &&
	    reason != REASON_TEMPORARY) {
		strmap_put(&names->hidden, FILE_KEY(&version), true);
	}
}

static bool
find_names(struct names *names, struct job *job)
{
	autoplace struct place root = { 0 };
	autowalk struct walk walk = { 0 };
	struct walk_entry entry;

	if (resolve(job->view, ".", GOAL_EXISTING, &root) != ST_OK ||
	    walk_open(&walk, job, &root, WALK_UNJUDGED) != ST_OK)
		return false;

	/* Package managers link a project's own files into node_modules. */
	while (walk_next(&walk, &entry))
		if (entry.type == FT_FILE && strlen(entry.path) <= LIMIT_PATH)
			note_file(names, &walk, &entry);
		else if (entry.type == FT_DIRECTORY &&
		    strlen(entry.path) <= LIMIT_PATH &&
		    view_hides(job->view, walk.memo, entry.path, true) !=
			REASON_DEPENDENCIES)
			walk_enter(&walk);
	return !walk.stopped;
}

static bool
walk_and_hide(struct job *job)
{
	struct view *view = job->view;
	struct names names = { 0 };
	bool finished;

	if (!(finished = find_names(&names, job)))
		strmap_free(&view->links.walked);
	for (size_t i = 0; i < names.visible.count; i++) {
		const char *path = names.visible.items[i];
		struct error error;

		if (!strmap_get(&names.hidden,
			FILE_KEY(
			    names.versions.data + i * sizeof(struct version)),
			NULL) ||
		    view_allows(view, path))
			continue;
		if (!view_add_rule(view, RULE_LINKED, path, &error))
			fatal("cannot hide %s: %s", path, error.text);
		view_report(view, REASON_LINKED, path, false);
	}
	strmap_free(&names.hidden);
	strlist_free(&names.visible);
	buf_free(&names.versions);
	return finished;
}

bool
hard_links_hide(struct job *job, const struct stat *st)
{
	struct hard_links *links = &job->view->links;
	const struct version version =
	    st != NULL ? version_of(st) : (struct version){ 0 };
	bool finished = true;

	pthread_mutex_lock(&links->lock);
	if (!strmap_get(&links->walked, VERSION_KEY(&version), NULL)) {
		finished = walk_and_hide(job);

		/* The walk passes over some directories; do not repeat it for
		 * them. */
		if (finished && st != NULL)
			strmap_put(&links->walked, VERSION_KEY(&version), true);
	}
	pthread_mutex_unlock(&links->lock);
	return finished;
}
