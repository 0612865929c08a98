/*
 * search_files. Batches are handed out in path order and each is finished, so a
 * truncated result always has the same first hits.
 */

#include <ctype.h>
#include <stdlib.h>

#include "common/base/limits.h"
#include "common/policy/path.h"
#include "jbx-sandbox/reader/filter.h"
#include "jbx-sandbox/reader/grep.h"
#include "jbx-sandbox/reader/parallel_walk.h"
#include "jbx-sandbox/reader/tools.h"

#define DEFAULT_RESULTS 100
#define BY_NAME_ADVICE \
	"search_files looks in the contents of files; to find files by name, " \
	"use find_files"

struct search {
	struct job *job;
	struct regex *regex;
	size_t limit; /* of hits, with those that the offset passes over */
	size_t taken; /* of those, so far */
	const struct filter *filter;
	struct walk *walk;

	pthread_mutex_t lock; /* over the rest */
	struct hits *batches; /* by number */
	size_t count;
	size_t capacity;
	size_t total; /* of their hits */
};

/* Take over the hits of a batch. Returns false if there are enough. */
static bool
deliver(struct search *search, size_t number, const struct hits *hits)
{
	bool more;

	pthread_mutex_lock(&search->lock);
	while (search->count <= number) {
		search->batches = xgrow(search->batches, search->count,
		    &search->capacity, sizeof(*search->batches));
		search->batches[search->count++] = (struct hits){ 0 };
	}
	search->batches[number] = *hits;
	search->total += hits->count;
	more = search->total <= search->limit && !hits->stopped;
	pthread_mutex_unlock(&search->lock);
	return more;
}

static bool
choose(void *arg, const struct walk_entry *entry)
{
	struct search *search = arg;

	if (entry->type == FT_DIRECTORY &&
	    filter_enters(search->filter, entry->path))
		walk_enter(search->walk);
	return entry->type == FT_FILE &&
	    filter_takes(search->filter, entry->path, false);
}

static void
work(void *arg, struct parallel_walk *shared)
{
	struct search *search = arg;
	struct batch batch = { 0 };
	struct grep grep;

	/* One hit more than the limit shows that the result is cut. */
	grep_init(&grep, search->job, search->regex, search->limit + 1);
	while (parallel_walk_next(shared, &batch)) {
		struct hits hits = { .omitted = batch.omitted };

		for (size_t i = 0; i < batch.paths.count &&
		     hits.count <= search->limit && !hits.stopped;
		     i++)
			grep_file(&grep, batch.dir,
			    path_name(batch.paths.items[i]),
			    batch.paths.items[i], &hits);
		if (!deliver(search, batch.number, &hits))
			parallel_walk_stop(shared);
	}
	grep_free(&grep);
}

static enum status
search_tree(struct search *search, const struct place *place)
{
	static const struct parallel_walk_ops ops = { choose, work };
	autofilter struct filter filter = { 0 };
	autowalk struct walk walk = { 0 };
	struct job *job = search->job;
	enum status status;

	if ((status = filter_compile(&filter, job, place_path(place))) !=
		ST_OK ||
	    (status = walk_open(&walk, job, place,
		 WALK_BY_PATH | walk_flags_of(&job->call))) != ST_OK)
		return status;
	search->filter = &filter;
	search->walk = &walk;
	parallel_walk_run(&walk, &ops, search);
	deliver(
	    search, search->count, &(struct hits){ .stopped = walk.stopped });
	search->filter = NULL;
	search->walk = NULL;
	return ST_OK;
}

/* A file that is named is searched, whatever the glob and .gitignore say. */
static enum status
search_file(struct search *search, const struct place *place)
{
	struct hits hits = { 0 };
	struct grep grep;
	enum status status;

	grep_init(&grep, search->job, search->regex, search->limit + 1);
	status =
	    grep_file(&grep, place->dir, place->name, place_path(place), &hits);
	grep_free(&grep);
	deliver(search, 0, &hits);
	return status == ST_CANCELLED ? ST_OK : status;
}

/* Copy a batch to the answer. Returns false if that is full. */
static bool
add_hits(struct search *search, const struct hits *hits, size_t *cut_lines)
{
	struct cursor in = cursor_over(buf_span(&hits->entries));

	while (cursor_more(&in)) {
		const struct entry entry = entry_get(&in);

		if (search->taken == search->limit)
			return false;
		if (search->taken++ < job_entries_skipped(search->job))
			continue;
		if (!job_add_entry(search->job, &entry))
			return false;
		*cut_lines += entry.data.len < entry.size;
	}
	return true;
}

/* Another server's tool of this name takes such a pattern. */
static bool
looks_like_file_name(const char *pattern)
{
	const char *dot = strrchr(pattern, '.');

	return strpbrk(pattern, " \\()|^$=") == NULL &&
	    (pattern[0] == '*' || strstr(pattern, "/*") != NULL ||
		(dot != NULL && (isalpha((uint8_t)dot[1]) || dot[1] == '{')));
}

static void
gather(struct search *search)
{
	struct job *job = search->job;
	struct omissions omitted = { 0 };
	bool full = false, stopped = false;
	size_t cut_lines = 0;

	for (size_t i = 0; i < search->count && !full && !stopped; i++) {
		full = !add_hits(search, &search->batches[i], &cut_lines);
		stopped = search->batches[i].stopped;
		omissions_add(&omitted, &search->batches[i].omitted);
	}
	job->answer.truncated =
	    full || stopped || omitted.count[OMIT_COSTLY] > 0;
	if (full)
		job_note(job,
		    "Only the first %zu matches are shown; narrow the pattern, "
		    "path or glob, or raise maxResults (up to %d).",
		    job->entry_count, LIMIT_ENTRIES);
	else if (stopped)
		job_note(job,
		    "The search stopped after %d seconds; narrow the path or "
		    "glob, or simplify the pattern.",
		    LIMIT_SEARCH_SECONDS);
	if (full &&
	    job_entries_skipped(job) + job->entry_count <= LIMIT_ENTRIES)
		job_note_next_offset(job);
	if (search->total == 0 && looks_like_file_name(job->call.pattern))
		job_note(job, BY_NAME_ADVICE ".");
	if (cut_lines > 0)
		job_note(job,
		    "Lines cut to %d bytes around the match (read_file gives "
		    "them whole): %zu.",
		    HIT_MAX, cut_lines);
	omissions_note(&omitted, job);
}

enum status
serve_search_files(struct job *job)
{
	const struct call *call = &job->call;
	struct search search = {
		.job = job,
		.limit = DEFAULT_RESULTS,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	autoplace struct place place = { 0 };
	struct error error;
	enum status status;

	if (call->limit > 0)
		search.limit = call->limit < LIMIT_ENTRIES ?
		    (size_t)call->limit :
		    LIMIT_ENTRIES;
	if (job_entries_skipped(job) > LIMIT_ENTRIES)
		return job_fail(job, ST_INVALID,
		    "a search passes over at most %d matches; narrow it",
		    LIMIT_ENTRIES);
	search.limit += (size_t)job_entries_skipped(job);
	job_is_timed(job);
	if ((status = locate(job, &place)) != ST_OK)
		return status;
	search.regex = regex_compile(call->pattern, call->flags, &error);
	if (search.regex == NULL)
		return job_fail(job, ST_BAD_PATTERN, "%s%s", error.text,
		    looks_like_file_name(call->pattern) ? "; " BY_NAME_ADVICE :
							  "");
	status = place.type == FT_FILE ? search_file(&search, &place) :
					 search_tree(&search, &place);
	if (status == ST_OK)
		gather(&search);
	for (size_t i = 0; i < search.count; i++)
		buf_free(&search.batches[i].entries);
	free(search.batches);
	regex_free(search.regex);
	return status;
}
