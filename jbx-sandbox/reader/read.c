/* read_file and get_file_info. */

#include <inttypes.h>

#include "common/base/limits.h"
#include "jbx-sandbox/reader/lines.h"
#include "jbx-sandbox/reader/source.h"
#include "jbx-sandbox/reader/tools.h"

/* What a binary file is, by its first bytes. "?" stands for any byte. */
#define MAGIC(bytes) bytes, sizeof(bytes) - 1
static const struct kind {
	const char *magic;
	size_t len;
	const char *description;
	const char *mime; /* if MCP clients can show it */
} kinds[] = {
	{ MAGIC("\x89PNG\r\n\x1a\n"), "a PNG image", "image/png" },
	{ MAGIC("\xff\xd8\xff"), "a JPEG image", "image/jpeg" },
	{ MAGIC("GIF8?a"), "a GIF image", "image/gif" },
	{ MAGIC("RIFF????WEBP"), "a WebP image", "image/webp" },
	{ MAGIC("%PDF-"), "a PDF document" },
	{ MAGIC("PK\x03\x04"), "a ZIP archive or an office document" },
	{ MAGIC("\x1f\x8b"), "compressed with gzip" },
	{ MAGIC("\177ELF"), "a compiled program" },
};

/* The lines that a call asks for, as the pieces of the file go by. */
struct range {
	uint64_t skip; /* lines still to pass over */
	uint64_t take; /* and then to keep */
	bool overflowed;
};

static const struct kind *
kind_of(const struct detector *detector)
{
	for (const struct kind *kind = kinds; kind < kinds + nitems(kinds);
	     kind++) {
		size_t i = 0;

		while (i < kind->len && i < detector->size &&
		    (kind->magic[i] == '?' ||
			(uint8_t)kind->magic[i] == detector->head[i]))
			i++;
		if (i == kind->len)
			return kind;
	}
	return NULL;
}

static enum status
refuse_binary(struct job *job, const struct detector *detector)
{
	const struct kind *kind = kind_of(detector);

	if (kind != NULL)
		return job_fail(job, ST_BINARY, "it is %s", kind->description);
	return job_fail(job, ST_BINARY, "%s", detector_note(detector));
}

static void
describe(struct job *job, enum file_type type, const struct stat *st)
{
	job->answer.type = type;
	job->answer.mode = st->st_mode & 07777;
	job->answer.size = type == FT_FILE ? (uint64_t)st->st_size : 0;
	job->answer.modified = st->st_mtime > 0 ? (uint64_t)st->st_mtime : 0;
}

static void
note_encoding(struct job *job, const struct detector *detector)
{
	const enum encoding encoding = detector_encoding(detector);
	const char *doubt = detector_note(detector);

	if (encoding == ENC_UTF8 || (job->call.flags & CALL_BASE64))
		return;
	job_note(job, "The file is read as %s, and is written back in it.",
	    encoding_name(encoding));
	if (doubt != NULL)
		job_note(
		    job, "But %s; encoding:\"base64\" gives its bytes.", doubt);
}

static enum status
read_whole(struct job *job, const struct place *place)
{
	struct answer *answer = &job->answer;
	struct detector detector = { 0 };
	const struct kind *kind;
	struct stat st;
	const enum status status = source_load(
	    job, place->dir, place->name, place_path(place), &job->data, &st);

	if (status == ST_TOO_LARGE)
		return job_fail(job, status,
		    "it has %jd bytes, and one read gives at most %zu",
		    (intmax_t)st.st_size, LIMIT_FILE);
	if (status != ST_OK)
		return status;
	describe(job, FT_FILE, &st);
	answer->size = job->data.len;
	detector_add(&detector, buf_span(&job->data));
	answer->encoding = detector_encoding(&detector);
	if (answer->encoding != ENC_BINARY || (job->call.flags & CALL_BASE64)) {
		note_encoding(job, &detector);
		return ST_OK;
	}
	if ((job->call.flags & CALL_IMAGES) &&
	    (kind = kind_of(&detector)) != NULL)
		answer->mime = kind->mime;
	return answer->mime != NULL ? ST_OK : refuse_binary(job, &detector);
}

/* Add the piece to the answer's encoding and count of lines. */
static void
count_piece(struct answer *answer, struct detector *detector,
    const struct source *source)
{
	const struct span piece = source->piece;
	const size_t bom = source->first && source->layout != ENC_UTF8 ? 2 : 0;

	detector_add(detector, piece);
	answer->encoding = detector_encoding(detector);
	answer->lines += lines_count(piece, source->layout);
	if (source->last && piece.len > bom &&
	    lines_whole(piece, source->layout) < piece.len)
		answer->lines++;
}

static void
keep_lines(struct range *range, const struct source *source, struct buf *out)
{
	const enum encoding layout = source->layout;
	struct span rest = source->piece;
	const size_t start = lines_skip(rest, layout, &range->skip);

	if (range->overflowed)
		return;
	rest = SPAN(rest.data + start, rest.len - start);
	if (range->take != UINT64_MAX)
		rest.len = lines_skip(rest, layout, &range->take);
	buf_add_span(out, rest);
	if (out->len > LIMIT_FILE) {
		out->len = lines_whole(SPAN(out->data, LIMIT_FILE), layout);
		range->overflowed = true;
	}
}

/* Say where in the file the range lies, unless it reaches the end. */
static enum status
note_range(struct job *job, const struct range *range, uint64_t first,
    enum encoding layout)
{
	const struct span data = buf_span(&job->data);
	const uint64_t total = job->answer.lines;
	const uint64_t next = first + lines_count(data, layout);

	if (range->overflowed && data.len == 0)
		return job_fail(job, ST_TOO_LARGE,
		    "line %" PRIu64 " alone has over %zu bytes", first,
		    LIMIT_FILE);
	job->answer.truncated = range->overflowed;
	if (first > total)
		job_note(job,
		    "There is no line %" PRIu64 ": the file has %" PRIu64 ".",
		    first, total);
	else if (next <= total && lines_whole(data, layout) == data.len)
		job_note(job,
		    "Lines %" PRIu64 "-%" PRIu64 " of %" PRIu64
		    "; continue with offset %" PRIu64 ".",
		    first, next - 1, total, next);
	return ST_OK;
}

static enum status
read_range(struct job *job, const struct place *place)
{
	const struct call *call = &job->call;
	const uint64_t first = call->offset > 0 ? call->offset : 1;
	struct range range = {
		.skip = first - 1,
		.take = call->limit > 0 ? call->limit : UINT64_MAX,
	};
	autosource struct source source = { 0 };
	struct detector detector = { 0 };
	autobuf struct buf buffer = { 0 };

	if (source_open(&source, job, place->dir, place->name,
		place_path(place), &buffer) != ST_OK)
		return source.status;
	describe(job, FT_FILE, &source.st);
	while (source_next(&source)) {
		count_piece(&job->answer, &detector, &source);
		if (job->answer.encoding == ENC_BINARY &&
		    !(call->flags & CALL_BASE64))
			return refuse_binary(job, &detector);
		keep_lines(&range, &source, &job->data);
	}
	if (source.status != ST_OK)
		return source.status;
	note_encoding(job, &detector);
	return note_range(job, &range, first, source.layout);
}

enum status
serve_read_file(struct job *job)
{
	autoplace struct place place = { 0 };
	const enum status status = locate(job, &place);

	if (status != ST_OK)
		return status;
	if (place.type == FT_DIRECTORY)
		return ST_NOT_FILE;
	if (job->call.offset > 0 || job->call.limit > 0)
		return read_range(job, &place);
	return read_whole(job, &place);
}

enum status
serve_get_file_info(struct job *job)
{
	autoplace struct place place = { 0 };
	autosource struct source source = { 0 };
	struct detector detector = { 0 };
	autobuf struct buf buffer = { 0 };
	struct answer *answer = &job->answer;
	const enum status status = locate(job, &place);

	if (status != ST_OK)
		return status;
	describe(job, place.type, &place.st);
	if (place.type == FT_FILE &&
	    source_open(&source, job, place.dir, place.name, place_path(&place),
		&buffer) == ST_OK) {
		while (answer->encoding != ENC_BINARY && source_next(&source))
			count_piece(answer, &detector, &source);
	} else {
		answer->encoding = ENC_BINARY;
	}
	if (answer->encoding == ENC_BINARY)
		answer->lines = 0;
	if (source.status != ST_PERMISSION)
		return source.status;
	job_note(job, "Its permissions do not let it be read.");
	return ST_OK;
}
