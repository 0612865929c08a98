#include "jbx-sandbox/draft/serve.h"

#include <errno.h>

#include "common/base/log.h"
#include "common/policy/path.h"
#include "common/protocol/write_order.h"
#include "common/text/diff.h"
#include "common/txn/patch.h"
#include "jbx-sandbox/draft/survey.h"
#include "jbx-sandbox/guard/danger.h"
#include "jbx-sandbox/reader/aliases.h"
#include "jbx-sandbox/reader/prescan.h"

struct server {
	struct view view;
	const struct layers *root;
	int git;
	struct job job; /* of the message in hand */
};

static const char *
cursor_path(struct cursor *in)
{
	const char *path = cursor_string(in, LIMIT_PATH);

	in->bad |= !path_is_clean(path);
	return path;
}

static bool
on_rule(struct server *server, struct cursor *in)
{
	const enum rule_kind kind = cursor_enum(in, RULE_KIND_COUNT);
	const char *text = cursor_string(in, LIMIT_PATTERN);
	struct error error;

	return cursor_end(in) &&
	    view_add_rule(&server->view, kind, text, &error);
}

static bool
on_trust(struct server *server, struct cursor *in)
{
	const struct digest digest = cursor_digest(in);

	view_trust(&server->view, &digest);
	return cursor_end(in);
}

static bool
on_prescan(struct server *server, struct cursor *in)
{
	cursor_enum(in, PRESCAN_PURPOSE_COUNT);
	if (!cursor_end(in))
		return false;
	server->job.names_only = true;
	prescan_run(&server->job, false);
	return true;
}

/* Even with no pre-scan, the hooks and links in the project's root are known.
 */
static void
note_root(struct job *job)
{
	autoclose const int fd = dir_open(job->view->root, ".");
	struct aliases aliases = { 0 };
	struct dir dir = { 0 };

	if (fd == -1 || !dir_read(&dir, fd, BY_NAME))
		return;
	for (size_t i = 0; i < dir.count; i++)
		aliases_note(&aliases, job,
		    &(struct walk_entry){ dir.names[i].name, dir.names[i].name,
			dir.names[i].type });
	aliases_hide(&aliases, job->view);
	dir_free(&dir);
}

static bool
on_survey(struct server *server, struct cursor *in)
{
	struct job *job = &server->job;
	struct examiner examiner = { job, server->root, cursor_bool(in) };
	const char *git_path = cursor_string(in, LIMIT_PATH);
	struct view git_view;
	struct job git;
	const char *prefix = cursor_string(in, LIMIT_PATH);
	struct ignored *ignored =
	    ignored_new(job, server->git != -1 ? &git : NULL, prefix);
	autobuf struct buf body = { 0 };
	struct strmap named = { 0 };
	bool sound;

	view_init(&git_view, -1, server->git, git_path);
	job_init(&git, &git_view, 0);
	for (const char *dir = prefix; strchr(dir, '/') != NULL;
	     dir = strchr(dir, '/') + 1)
		ignored_add_outer(ignored, (size_t)(dir - prefix),
		    cursor_bytes(in, LIMIT_DRAFT_OUTER));
	while (cursor_more(in))
		naming_add(&named, cursor_path(in));
	if ((sound = cursor_end(in))) {
		note_root(job);
		buf_put_string(&body,
		    survey_draft(&examiner, ignored, &named) ?
			"" :
			job_note_text(job));
		view_send(job->view, MSG_DRAFT_SURVEYED, job->id, &body);
	}
	strmap_free(&named);
	ignored_free(ignored);
	job_free(&git);
	view_free(&git_view);
	examiner_free(&examiner);
	return sound;
}

static enum status
read_side(
    const struct server *server, const char *path, bool new, struct buf *out)
{
	autolayers struct layers dir = LAYERS_CLOSED;

	if (!layers_parent(server->root, path, &dir))
		return status_from_errno(errno);
	return content_read(
	    new ? dir.upper : dir.project, path_name(path), 0, LIMIT_FILE, out);
}

static void
send_bytes(struct server *server, enum status status, struct span bytes)
{
	autobuf struct buf body = { 0 };

	if (status != ST_OK)
		bytes.len = 0;
	buf_put_u8(&body, (uint8_t)status);
	buf_put_length(&body, bytes.len);
	view_send_with(
	    &server->view, MSG_DRAFT_BYTES, server->job.id, &body, bytes);
}

/* A run of paths in one directory opens it once. */
static bool
on_read(struct server *server, struct cursor *in)
{
	autolayers struct layers dir = LAYERS_CLOSED;
	struct span opened = { 0 };
	struct job *job = &server->job;
	autobuf struct buf reply = { 0 };
	enum status entered = ST_OK;

	while (cursor_more(in) && reply.len <= LIMIT_FILE) {
		const char *path = cursor_path(in), *name = path_name(path);
		const struct span parent = SPAN(path, (size_t)(name - path));
		const bool new = cursor_bool(in);
		const uint64_t offset = cursor_u64(in);
		const uint32_t most = cursor_u32(in);

		if (in->bad || most > LIMIT_FILE)
			return false;
		if (opened.data == NULL || !span_equal(opened, parent)) {
			layers_close(&dir);
			entered = layers_parent(server->root, path, &dir) ?
			    ST_OK :
			    status_from_errno(errno);
			opened = parent;
		}
		job->data.len = 0;
		buf_put_u8(&reply,
		    (uint8_t)(entered != ST_OK ?
			    entered :
			    content_read(new ? dir.upper : dir.project, name,
				offset, most, &job->data)));
		buf_put_bytes(&reply, buf_span(&job->data));
	}
	view_send(job->view, MSG_DRAFT_BYTES, job->id, &reply);
	return cursor_end(in);
}

/* Point `state` at its content, if the path still has that. */
static enum status
load_side(const struct server *server, const char *path, bool new,
    struct file_state *state, struct buf *content)
{
	enum status status;
	struct digest hash;

	state->content = buf_span(content);
	if (!state_has_content(state))
		return ST_OK;
	status = read_side(server, path, new, content);
	state->content = buf_span(content);
	hash = digest_of(state->content);
	return status != ST_OK || digest_equal(&hash, &state->hash) ?
	    status :
	    ST_CONFLICT;
}

static void
add_additions(struct buf *out, struct span old, struct span new)
{
	struct diff diff;

	diff_compute(&diff, content_is_binary(new) ? span_of("") : old, new);
	for (size_t i = 0; i < diff.count; i++)
		for (size_t j = 0; j < diff.edits[i].new_count; j++)
			buf_add_span(out,
			    diff_line(&diff.new, diff.edits[i].new_start + j));
	diff_free(&diff);
}

static void
add_line_counts(struct buf *out, struct span old, struct span new)
{
	uint64_t added = 0, removed = 0;

	content_count_lines(old, new, &added, &removed);
	buf_put_u64(out, added);
	buf_put_u64(out, removed);
}

/* A file that is renamed and no more has no old state, and is not read. */
static bool
on_render(struct server *server, struct cursor *in)
{
	const enum rendering rendering = cursor_enum(in, RENDER_COUNT);
	const char *prefix = cursor_string(in, LIMIT_PATH);
	const char *old_path = cursor_path(in);
	const char *path = cursor_path(in);
	autofree char *old_name = xasprintf("%s%s", prefix, old_path);
	autofree char *name = xasprintf("%s%s", prefix, path);
	autobuf struct buf old = { 0 }, new = { 0 };
	struct buf *out = &server->job.data;
	struct change change = { name,
		strcmp(old_path, path) != 0 ? old_name : NULL };
	enum status status;

	change.before = state_get(in);
	change.after = state_get(in);
	if (!cursor_end(in))
		return false;
	status = load_side(server, old_path, false, &change.before, &old);
	if (status == ST_OK &&
	    (change.from == NULL || change.before.type != FT_ABSENT))
		status = load_side(server, path, true, &change.after, &new);
	if (status == ST_OK && rendering == RENDER_PATCH)
		patch_add(out, &change, false);
	else if (status == ST_OK && rendering == RENDER_ADDITIONS)
		add_additions(out, buf_span(&old), buf_span(&new));
	else if (status == ST_OK)
		add_line_counts(out, buf_span(&old), buf_span(&new));
	send_bytes(server, status, buf_span(out));
	return true;
}

/* An old side that cannot be read counts as empty, which only raises a score.
 */
static bool
on_score(struct server *server, struct cursor *in)
{
	const char *old_path = cursor_path(in);
	const char *path = cursor_path(in);
	const struct span content = cursor_bytes(in, LIMIT_FILE);
	autobuf struct buf body = { 0 };
	struct job *job = &server->job;

	if (!cursor_end(in))
		return false;
	if (read_side(server, old_path, false, &job->data) != ST_OK)
		job->data.len = 0;
	buf_put_u8(&body,
	    danger_score(
		old_path, buf_span(&job->data), path, content, &job->note));
	buf_put_string(&body, job_note_text(job));
	view_send(job->view, MSG_DRAFT_SCORED, job->id, &body);
	return true;
}

static bool (*const handlers[MSG_COUNT])(struct server *, struct cursor *) = {
	[MSG_RULE] = on_rule,
	[MSG_TRUST] = on_trust,
	[MSG_PRESCAN] = on_prescan,
	[MSG_DRAFT_SURVEY] = on_survey,
	[MSG_DRAFT_READ] = on_read,
	[MSG_DRAFT_RENDER] = on_render,
	[MSG_DRAFT_SCORE] = on_score,
};

bool
draft_serve(
    int socket, const struct layers *root, int git, const char *host_path)
{
	struct server server = { .root = root, .git = git };
	struct msg msg = { 0 };
	bool sound = true;

	view_init(&server.view, socket, root->project, host_path);
	while (sound && msg_receive(socket, &session_protocol, &msg)) {
		struct cursor in = cursor_over(buf_span(&msg.body));

		job_init(&server.job, &server.view, msg.id);
		sound = handlers[msg.type] != NULL &&
		    handlers[msg.type](&server, &in);
		job_free(&server.job);
	}
	if (!sound)
		log_warn("the draft's reader cannot use this %s", msg.name);
	buf_free(&msg.body);
	view_free(&server.view);
	return sound;
}
