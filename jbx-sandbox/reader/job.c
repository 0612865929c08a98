#include "jbx-sandbox/reader/job.h"

#include <inttypes.h>

#include "common/base/jsonw.h"
#include "common/base/limits.h"
#include "common/policy/path.h"
#include "jbx-sandbox/reader/lines.h"

/* The most that a row's JSON has besides its strings. */
#define ROW_PUNCTUATION 56

void
job_init(struct job *job, struct view *view, uint32_t id)
{
	*job = (struct job){
		.view = view,
		.id = id,
		.progress_ms = 1000,
		.progress_lock = PTHREAD_MUTEX_INITIALIZER,
	};
}

void
job_free(struct job *job)
{
	buf_free(&job->path);
	buf_free(&job->destination);
	buf_free(&job->note);
	buf_free(&job->data);
	buf_free(&job->entries);
}

void
job_is_long(struct job *job)
{
	if (job->hand_over == NULL)
		return;
	job->hand_over(job->hand_over_arg);
	job->hand_over = NULL;
}

void
job_is_timed(struct job *job)
{
	job_is_long(job);
	job->deadline = now_ms() + LIMIT_SEARCH_SECONDS * 1000;
}

bool
job_tick(struct job *job, uint64_t files, uint64_t bytes)
{
	const uint64_t now = now_ms();

	pthread_mutex_lock(&job->progress_lock);
	job->files += files;
	job->bytes += bytes;
	if (job->next_progress == 0) {
		job->next_progress = now + job->progress_ms;
	} else if (now >= job->next_progress) {
		autobuf struct buf body = { 0 };

		buf_put_u64(&body, job->files);
		buf_put_u64(&body, job->bytes);
		view_send(job->view, MSG_PROGRESS, job->id, &body);
		job->next_progress = now + job->progress_ms;
	}
	pthread_mutex_unlock(&job->progress_lock);
	return !job->view->closing &&
	    (job->deadline == 0 || now < job->deadline);
}

void
job_note(struct job *job, const char *fmt, ...)
{
	va_list ap;

	if (job->note.len > 0)
		buf_add_str(&job->note, " ");
	va_start(ap, fmt);
	buf_vprintf(&job->note, fmt, ap);
	va_end(ap);
}

enum status
job_fail(struct job *job, enum status status, const char *fmt, ...)
{
	va_list ap;

	job->note.len = 0;
	va_start(ap, fmt);
	buf_vprintf(&job->note, fmt, ap);
	va_end(ap);
	return status;
}

const char *
job_note_text(struct job *job)
{
	job->note.len = character_start(buf_span(&job->note), LIMIT_NOTE);
	return buf_cstr(&job->note);
}

/* A first row always fits, or there would be no way on. */
static bool
fits_page(struct job *job, const struct entry *entry)
{
	const enum tool tool = job->call.tool;
	const bool by_name =
	    tool == TOOL_LIST_DIRECTORY || tool == TOOL_DIRECTORY_TREE;
	autobuf struct buf strings = { 0 };

	if (job->call.max_result == 0)
		return true;
	jsonw_string(
	    &strings, span_of(by_name ? path_name(entry->path) : entry->path));
	jsonw_string(&strings, entry->data);
	job->entry_text +=
	    strings.len + (tool == TOOL_FIND_FILES ? 0 : ROW_PUNCTUATION);
	return job->entry_count == 0 || job->entry_text <= job->call.max_result;
}

bool
job_add_entry(struct job *job, const struct entry *entry)
{
	const size_t before = job->entries.len;

	entry_put(&job->entries, entry);
	if (job->entry_count == LIMIT_ENTRIES ||
	    job->entries.len > LIMIT_RESULT || !fits_page(job, entry)) {
		job->entries.len = before;
		return false;
	}
	job->entry_count++;
	job->odd_names += !utf8_valid(span_of(entry->path));
	return true;
}

void
job_clear_entries(struct job *job)
{
	job->entries.len = job->entry_count = job->odd_names = 0;
	job->entry_text = 0;
}

uint64_t
job_entries_skipped(const struct job *job)
{
	return job->call.offset > 0 ? job->call.offset - 1 : 0;
}

void
job_note_next_offset(struct job *job)
{
	job_note(job, "Or continue with offset %" PRIu64 ".",
	    job_entries_skipped(job) + job->entry_count + 1);
}

void
job_answer(struct job *job, enum status status)
{
	autobuf struct buf body = { 0 };
	struct answer answer = { .status = status };

	if (status == ST_OK) {
		answer = job->answer;
		answer.destination = buf_cstr(&job->destination);
		answer.data = buf_span(&job->data);
		answer.entries = buf_span(&job->entries);
	}
	if (job->odd_names > 0 && status == ST_OK)
		job_note(job,
		    "Names that are not UTF-8, shown with U+FFFD and not "
		    "usable as paths: %zu.",
		    job->odd_names);
	/* The path may be that of a link's target, just found to be secret. */
	if (status != ST_EXCLUDED && status != ST_OUT_OF_SCOPE)
		answer.path = buf_cstr(&job->path);
	answer.note = job_note_text(job);
	answer_put_head(&body, &answer);
	view_send_with(job->view, MSG_ANSWER, job->id, &body, answer.data);
}
