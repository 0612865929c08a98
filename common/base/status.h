/* How an operation ended. Failures cross between processes as these codes. */
#ifndef COMMON_BASE_STATUS_H
#define COMMON_BASE_STATUS_H

#include <stdbool.h>

enum status {
	ST_OK,

	/* Refusals: policy or the buyer said no. */
	ST_OUTSIDE,  /* the path leaves the project */
	ST_EXCLUDED, /* hidden by name, by rule or for its content */
	ST_OUT_OF_SCOPE,
	ST_OUT_OF_WRITE_SCOPE,
	ST_PROTECTED, /* never the agent's to change */
	ST_READ_ONLY,
	ST_PAUSED,
	ST_LIMIT,
	ST_LINK,    /* a change to, or through, a symbolic link */
	ST_SPECIAL, /* a FIFO, socket or device */
	ST_DANGEROUS,
	ST_NO_CONSOLE,
	ST_REJECTED,
	ST_BAD_PATH,
	ST_MISSPELT, /* it would make a name such as "~" */
	ST_INVALID,  /* an unknown tool or bad parameters */
	ST_REPEATED,
	ST_BUSY,
	ST_COSTLY, /* the policy's work budget ran out */

	/* Failures: it was allowed, and did not work. */
	ST_NOT_FOUND,
	ST_NOT_FILE,
	ST_NOT_DIRECTORY,
	ST_NOT_EMPTY,
	ST_EXISTS,
	ST_TOO_LARGE,
	ST_BINARY,
	ST_ENCODING, /* the file's encoding cannot hold the text */
	ST_BAD_PATTERN,
	ST_NO_MATCH, /* an edit's oldText is absent or ambiguous */
	ST_CONFLICT, /* the file changed while the write waited */
	ST_PERMISSION,
	ST_NO_SPACE,
	ST_IO,
	ST_CANCELLED,
	ST_ENDED,
	ST_MOVED, /* the project is no longer at its path */
	ST_COUNT
};

/* The word that the audit log uses. */
const char *status_name(enum status status);

/* What happened, in a few words. */
const char *status_text(enum status status);

/* What an agent can do instead. */
const char *status_advice(enum status status);
bool status_is_refusal(enum status status);
enum status status_from_errno(int error);

#endif
