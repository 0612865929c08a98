#include "common/base/status.h"

#include <errno.h>

/*
 * Agents on the relay stop retrying a path only if the error contains
 * "excluded", "not found" or "blocked". Lasting refusals say one of those,
 * and passing ones must not.
 */
static const struct {
	const char *name;
	const char *text;
	const char *advice;
} statuses[ST_COUNT] = {
	/* clang-format off */
	[ST_OK] = { "ok", "done", "" },
	[ST_OUTSIDE] = { "outside", "blocked: outside the project",
	    "Use a path relative to the project's root that stays inside it." },
	[ST_EXCLUDED] = { "excluded", "excluded from this session",
	    "Work without it, or ask the buyer to allow it." },
	[ST_OUT_OF_SCOPE] = { "scope", "blocked: outside the session's scope",
	    "List \".\" to see what is in scope." },
	[ST_OUT_OF_WRITE_SCOPE] = { "write-scope",
	    "blocked: outside the session's write scope",
	    "Write inside that scope, or describe the change to the buyer." },
	[ST_PROTECTED] = { "protected",
	    "blocked: only the buyer may change this file",
	    "Describe the change to the buyer." },
	[ST_READ_ONLY] = { "read-only", "blocked: the session is read-only",
	    "Describe the change to the buyer, or ask for a session with --write." },
	[ST_PAUSED] = { "paused", "the session is paused",
	    "Try again once it resumes." },
	[ST_LIMIT] = { "limit", "blocked: a session limit is reached",
	    "Ask the buyer to extend it." },
	[ST_LINK] = { "link", "blocked: no change goes through a symbolic link",
	    "Use the real path." },
	[ST_SPECIAL] = { "special", "blocked: not a regular file or directory",
	    "FIFOs, sockets and devices cannot be used." },
	[ST_DANGEROUS] = { "dangerous", "blocked by the content guard",
	    "Do without the flagged content, or ask the buyer." },
	[ST_NO_CONSOLE] = { "no-console",
	    "blocked: it needs the buyer's approval and there is no console",
	    "Ask the buyer to make the change, or to run `jailbox DIR --write` in a terminal." },
	[ST_REJECTED] = { "rejected", "rejected by the buyer",
	    "Do not send the same change again." },
	[ST_BAD_PATH] = { "bad-path", "blocked: not a usable path",
	    "A path has at most 4096 bytes, 255 in each name, and no NUL." },
	[ST_MISSPELT] = { "misspelt", "blocked: it would make a stray name",
	    "Send the call again with that path." },
	[ST_INVALID] = { "invalid", "invalid call",
	    "Check the tool's name and parameters." },
	[ST_REPEATED] = { "repeated", "this call id was already used",
	    "Check the file's state, and use a new id for a new call." },
	[ST_BUSY] = { "busy", "too many changes are waiting",
	    "Wait for their results, then try again." },
	[ST_COSTLY] = { "costly",
	    "checking this against the session's rules takes too much work",
	    "Try again with fewer files or calls at once, or ask the buyer for fewer wildcard rules in .jailboxignore and the flags." },
	[ST_NOT_FOUND] = { "not-found", "not found",
	    "Use list_directory or find_files to see what exists." },
	[ST_NOT_FILE] = { "not-file", "is a directory",
	    "Use list_directory, or name a file in it." },
	[ST_NOT_DIRECTORY] = { "not-directory", "not a directory",
	    "Use get_file_info to see what the path and its parents are." },
	[ST_NOT_EMPTY] = { "not-empty", "the directory is not empty",
	    "Delete what it holds first." },
	[ST_EXISTS] = { "exists", "already exists",
	    "Choose another name, or delete it first." },
	[ST_TOO_LARGE] = { "too-large", "too large",
	    "Work in smaller parts; read_file takes offset and limit." },
	[ST_BINARY] = { "binary", "not a text file",
	    "Use read_file or write_file with encoding:\"base64\"." },
	[ST_ENCODING] = { "encoding", "the file's encoding cannot hold this text",
	    "Leave the character out, or convert the file by writing it with encoding:\"base64\"." },
	[ST_BAD_PATTERN] = { "bad-pattern", "bad pattern",
	    "Correct it; search_files takes literal:true for plain text." },
	[ST_NO_MATCH] = { "no-match", "no edit was applied",
	    "Read the file again; oldText must match exactly once unless replaceAll is set." },
	[ST_CONFLICT] = { "conflict", "conflict: it changed in the meantime",
	    "Read it again and redo the change." },
	[ST_PERMISSION] = { "permission", "permission denied",
	    "Ask the buyer to change its permissions." },
	[ST_NO_SPACE] = { "no-space", "the disk is full",
	    "Ask the buyer to free some space." },
	[ST_IO] = { "io", "input/output error",
	    "Try again, and tell the buyer if it persists." },
	[ST_CANCELLED] = { "cancelled", "cancelled", "Nothing was changed." },
	[ST_ENDED] = { "ended", "the session has ended", "Nothing was changed." },
	[ST_MOVED] = { "moved", "the project's directory was moved or replaced",
	    "Ask the buyer to move it back, or to start a new session." },
	/* clang-format on */
};

const char *
status_name(enum status status)
{
	return statuses[status].name;
}

const char *
status_text(enum status status)
{
	return statuses[status].text;
}

const char *
status_advice(enum status status)
{
	return statuses[status].advice;
}

bool
status_is_refusal(enum status status)
{
	return status != ST_OK && status < ST_NOT_FOUND;
}

enum status
status_from_errno(int error)
{
	switch (error) {
	case ENOENT:
		return ST_NOT_FOUND;
	case EISDIR:
		return ST_NOT_FILE;
	case ENOTDIR:
		return ST_NOT_DIRECTORY;
	case ENOTEMPTY:
		return ST_NOT_EMPTY;
	case EEXIST:
		return ST_EXISTS;
	case EFBIG:
		return ST_TOO_LARGE;
	case ELOOP:
		return ST_LINK;
	case ENAMETOOLONG:
		return ST_BAD_PATH;
	case EACCES:
	case EPERM:
	case EROFS:
		return ST_PERMISSION;
	case EDQUOT:
	case ENOSPC:
		return ST_NO_SPACE;
	default:
		return ST_IO;
	}
}
