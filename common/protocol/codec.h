/*
 * The structures that messages carry. A get function leaves pointers into the
 * message, checks every length and enum, and reports through the cursor. In a
 * structure to be put, NULL stands for an empty string.
 */
#ifndef COMMON_PROTOCOL_CODEC_H
#define COMMON_PROTOCOL_CODEC_H

#include "common/base/status.h"
#include "common/policy/policy.h"
#include "common/protocol/change.h"
#include "common/protocol/tools.h"
#include "common/text/encoding.h"

enum call_flag {
	CALL_BASE64 = 1 << 0, /* the content is bytes, not text */
	CALL_IMAGES = 1 << 1, /* the client can take an image as it is */
	CALL_LITERAL = 1 << 2,
	CALL_IGNORE_CASE = 1 << 3,
	CALL_INCLUDE_IGNORED = 1 << 4,
	CALL_DRY_RUN = 1 << 5,
	CALL_ALL_FLAGS = (1 << 6) - 1
};

/* A tool call. A number that the agent left out is 0. */
struct call {
	enum tool tool;
	uint32_t flags;
	const char *path; /* or move_file's source */
	const char *destination;
	const char *pattern;
	const char *glob;
	uint64_t offset;     /* first line or entry, from 1 */
	uint64_t limit;      /* lines, results, or a tree's depth */
	struct span content; /* write_file's bytes, or edit_file's {edit}s */
	struct digest key;   /* of the call with its id; zero locally */
	uint64_t column;     /* first byte of that line, from 1 */
	uint64_t max_result; /* bytes of text; from --max-result */
};

struct edit {
	struct span old_text;
	struct span new_text;
	bool replace_all;
};

/* One row of an answer. */
struct entry {
	enum file_type type;
	uint32_t mode;
	uint64_t size;
	uint64_t line;
	const char *path; /* real, and from the project's root */
	struct span data; /* a hit's line as UTF-8; a surveyed file's bytes */
};

/*
 * What the reader found, and what the monitor releases of it.
 *
 *   read_file       data is the bytes of the file or of the range, still in
 *                   `encoding`; mime is set if they are an image
 *   get_file_info   type, size, modified, mode; for text, lines and encoding
 *   list_directory  entries, sorted bytewise; so too find_files, and
 *                   search_files by path and line
 *   directory_tree  entries, each directory followed by what it holds; `line`
 *                   is 1 on a directory whose contents are listed
 *
 * The reader answers a tool that writes with a survey: entries has what is at
 * `path` now, with contents, and for a directory to be moved all that is
 * under it, parents first. It is empty if nothing is there. In the result that
 * the monitor releases, data is the text for the agent, as it is for every
 * failure.
 */
struct answer {
	enum status status;
	const char *path; /* real; empty if it never resolved */
	const char *note; /* a failure's detail, or what a result left out */
	bool truncated;
	enum file_type type;
	enum encoding encoding;
	const char *mime;
	uint32_t mode;
	uint64_t size;
	uint64_t lines;
	uint64_t modified; /* seconds since 1970 */
	struct span data;
	struct span entries;
	uint8_t score; /* of what a write adds; the note says why */

	/* In a survey only. */
	const char *destination; /* real */
	uint32_t new_parents;    /* directories missing above the target */
	bool secret;             /* the new content holds a secret */

	/* In a result only. */
	bool approved; /* by the buyer */
	bool hashed;

	/* Of the bytes read or written; in a survey, to be written. */
	struct digest hash;
};

/* Something that is hidden from the agent. */
struct finding {
	enum reason reason;
	bool directory;
	const char *path;
	const char *rule; /* which secret rule; never the secret */
	uint64_t line;    /* 0 unless found by content */
};

struct prescan {
	enum status status; /* no session may start unless it is ST_OK */
	const char *note;   /* why not, or what could not be read */
	uint64_t files;     /* that are visible */
	uint64_t bytes;
	struct digest hash; /* of their sorted "path:size" lines */
};

void call_put(struct buf *out, const struct call *call);
struct call call_get(struct cursor *in);
void edit_put(struct buf *out, const struct edit *edit);
struct edit edit_get(struct cursor *in);
void entry_put(struct buf *out, const struct entry *entry);
struct entry entry_get(struct cursor *in);
void finding_put(struct buf *out, const struct finding *finding);
struct finding finding_get(struct cursor *in);
void prescan_put(struct buf *out, const struct prescan *prescan);
struct prescan prescan_get(struct cursor *in);

/* All of an answer but the bytes of its data, which follow as the tail. */
void answer_put_head(struct buf *out, const struct answer *answer);
struct answer answer_get(struct cursor *in);

#endif
