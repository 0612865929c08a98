#include "jbx-sandbox/reader/stand_in.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "common/policy/path.h"
#include "common/text/encoding.h"
#include "jbx-sandbox/guard/secrets.h"
#include "jbx-sandbox/reader/gitindex.h"
#include "jbx-sandbox/reader/redact.h"
#include "jbx-sandbox/reader/resolve.h"

static int
open_unjudged(struct view *view, const char *path, off_t *size)
{
	autoplace struct place place = { 0 };

	if (resolve(view, path, GOAL_UNJUDGED, &place) != ST_OK ||
	    place.linked || place.type != FT_FILE)
		return -1;
	*size = place.st.st_size;
	return openat(place.dir, place.name,
	    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static bool
load(int fd, off_t size, size_t max, struct buf *out)
{
	ssize_t len;

	if (fd == -1 || (uint64_t)size > max ||
	    (len = read_full(
		 fd, buf_reserve(out, (size_t)size), (size_t)size)) == -1)
		return false;
	out->len += (size_t)len;
	return true;
}

bool
load_unjudged(struct view *view, const char *path, size_t max, struct buf *out)
{
	off_t size = 0;
	autoclose const int fd = open_unjudged(view, path, &size);

	return load(fd, size, max, out);
}

/*
 * A format shows part of a file, so it must not be applied to another that the
 * box has moved there. A new file may be the host's, or from a masked
 * directory.
 */
static bool
load_original(const struct job *job, const char *path, enum format format,
    struct buf *out)
{
	off_t size = 0;
	autoclose const int fd = open_unjudged(job->view, path, &size);
	const enum origin origin = origin_of(&job->box->originals, path, fd);

	return (origin == ORIGIN_SAME ||
		   (origin == ORIGIN_NEW && format != FORMAT_FINDINGS)) &&
	    load(fd, size, STAND_IN_MAX, out);
}

static bool
hidden_by_user(const struct job *job, const char *path)
{
	const struct policy *rules = job->box->user_rules;
	const enum reason reason =
	    rules != NULL ? policy_hides(rules, path, false) : REASON_NONE;

	return reason == REASON_EXCLUDE || reason == REASON_IGNORE_FILE;
}

static enum format
format_of(const struct job *job, const char *path)
{
	struct policy_memo *memo = policy_memo_new();
	const enum reason reason = view_hides(job->view, memo, path, false);
	const char *name = path_name(path);
	uint64_t noted;

	policy_memo_free(memo);
	if (hidden_by_user(job, path) || reason == REASON_DATABASE)
		return FORMAT_NOTHING;

	/* Any box can make a link, so its name yields to the file's own. */
	if (strmap_get(&job->box->formats, span_of(path), &noted) &&
	    (noted != FORMAT_ENVIRONMENT || reason == REASON_LINKED ||
		reason == REASON_SECRET))
		return (enum format)noted;

	/* The host may have added this worktree since the walk. */
	if (fnmatch("*worktrees/*/gitdir", path, 0) == 0 &&
	    (reason == REASON_GIT || job->box->user_rules == NULL))
		return FORMAT_GIT_BACK_LINK;
	if (reason == REASON_ENVIRONMENT ||
	    fnmatch("*.env", name, FNM_CASEFOLD) == 0)
		return FORMAT_ENVIRONMENT;
	if (strcasecmp(name, ".npmrc") == 0)
		return FORMAT_NPMRC;
	return reason == REASON_SECRET ? FORMAT_FINDINGS : FORMAT_BLANK;
}

/*
 * Git prunes a worktree whose back-link names nothing that exists. For one that
 * the box cannot see, the stand-in names the directory that the back-link is
 * in.
 */
static void
put_back_link(struct buf *out, const struct job *job, const char *path,
    const char *top, struct span text)
{
	const int parent = (int)(path_name(path) - path);
	autofree char *target = xstrndup((const char *)text.data, text.len);
	autofree char *joined = NULL;
	autofree char *clean = NULL;

	target[strcspn(target, "\r\n")] = '\0';
	joined =
	    xasprintf("%.*s%s", target[0] == '/' ? 0 : parent, path, target);
	if (path_clean(joined, top, &clean) == ST_OK &&
	    !hidden_by_user(job, clean))
		buf_printf(out, "%s\n", target);
	else
		buf_printf(out, "%s/%.*s\n", top, parent, path);
}

static void
put_text(
    struct buf *out, enum format format, const char *path, struct span file)
{
	const enum encoding encoding = encoding_detect(file);
	autobuf struct buf scratch = { 0 };
	const struct span text =
	    without_bom(text_decode(&scratch, file, encoding));
	struct secret secret;

	if (encoding == ENC_BINARY)
		return;
	if (format == FORMAT_ENVIRONMENT)
		redact_environment(out, text);
	else if (format == FORMAT_NPMRC)
		redact_npmrc(out, text);
	else
		redact_findings(out, text, path);

	/* A token may stand where a name should. */
	if (format == FORMAT_ENVIRONMENT &&
	    secrets_find("", buf_span(out), true, true, &secret))
		out->len = 0;
}

static enum stand_in
make(struct buf *out, const struct job *job, const char *path, const char *top)
{
	const enum format format = format_of(job, path);
	autobuf struct buf file = { 0 };

	if (format == FORMAT_NOTHING)
		return STAND_IN_BARE;
	if (format == FORMAT_BLANK)
		return STAND_IN_PADDED;
	if (!load_original(job, path, format, &file))
		return format < FORMAT_GIT_CONFIG ? STAND_IN_PADDED :
						    STAND_IN_NONE;
	switch (format) {
	case FORMAT_GIT_CONFIG:
		redact_gitconfig(out, buf_span(&file), false);
		buf_add_str(out, "[include]\n\tpath = " BOX_GIT_MASKS "\n");

		/* Or git gc would delete what only a masked ref keeps. */
		if (job->box->git_data_masked)
			buf_add_str(
			    out, "[extensions]\n\tpreciousObjects = true\n");
		return STAND_IN_BARE;
	case FORMAT_GIT_INCLUDE:
		redact_gitconfig(out, buf_span(&file), true);
		return STAND_IN_PADDED;
	case FORMAT_GIT_BACK_LINK:
		put_back_link(out, job, path, top, buf_span(&file));
		return STAND_IN_BARE;
	default:
		put_text(out, format, path, buf_span(&file));
		return STAND_IN_PADDED;
	}
}

void
send_stand_in(struct view *view, uint32_t id, struct box_notes *notes,
    const char *path, const char *top)
{
	const struct job job = { view, id, .box = notes };
	autobuf struct buf text = { 0 };
	autobuf struct buf body = { 0 };
	const enum stand_in kind = make(&text, &job, path, top);
	const bool fits = text.len <= STAND_IN_MAX;

	buf_put_u8(&body, (uint8_t)(fits ? kind : STAND_IN_NONE));
	buf_put_bytes(&body, fits ? buf_span(&text) : span_of(""));
	view_send(view, MSG_STAND_IN, id, &body);
}

struct listing {
	struct view *view;
	uint32_t id;
	struct buf batch;
};

static void
flush(struct listing *listing)
{
	view_send(
	    listing->view, MSG_INDEX_ENTRIES, listing->id, &listing->batch);
	listing->batch.len = 0;
}

static void
list_entry(void *arg, const struct index_entry *entry)
{
	struct listing *listing = arg;

	index_entry_put(&listing->batch, entry);
	if (listing->batch.len >= INDEX_BATCH)
		flush(listing);
}

void
send_index(struct view *view, uint32_t id, const char *path)
{
	autoplace struct place place = { 0 };
	autobuf struct buf index = { 0 };
	struct listing listing = { view, id };
	const enum status status = resolve(view, path, GOAL_UNJUDGED, &place);

	/* A repository has no index until something is added. */
	const bool whole = status == ST_NOT_FOUND ||
	    (status == ST_OK && place.type == FT_ABSENT) ||
	    (load_unjudged(view, path, GITINDEX_MAX, &index) &&
		gitindex_read(buf_span(&index), list_entry, &listing));

	flush(&listing);
	buf_put_u8(&listing.batch, whole);
	view_send(view, MSG_INDEX_LISTED, id, &listing.batch);
	buf_free(&listing.batch);
}
