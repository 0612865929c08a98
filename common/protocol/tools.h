/* The tools an agent can call: one table for the relay, MCP and the monitor. */
#ifndef COMMON_PROTOCOL_TOOLS_H
#define COMMON_PROTOCOL_TOOLS_H

#include "common/base/buf.h"

enum tool {
	TOOL_READ_FILE,
	TOOL_WRITE_FILE,
	TOOL_LIST_DIRECTORY,
	TOOL_SEARCH_FILES,
	TOOL_GET_FILE_INFO,
	TOOL_DIRECTORY_TREE,
	TOOL_FIND_FILES,
	TOOL_EDIT_FILE,
	TOOL_CREATE_DIRECTORY,
	TOOL_DELETE_FILE,
	TOOL_MOVE_FILE,
	TOOL_UNKNOWN, /* no such tool; it has a row, so that it can be logged */
	TOOL_COUNT
};

/* The kind of a tool, as the relay and the audit log count it. */
enum operation {
	OP_READ,
	OP_WRITE,
	OP_LIST,
	OP_SEARCH
};

/* What a parameter takes, and where in a struct call or struct edit it goes. */
enum param_type {
	PARAM_PATH,     /* a string, to the `const char *` at `field` */
	PARAM_PATTERN,  /* likewise */
	PARAM_TEXT,     /* a string of any size, to the span at `field` */
	PARAM_COUNT,    /* a number from `minimum`, to the uint64_t there */
	PARAM_BOOLEAN,  /* to the bool there */
	PARAM_FLAG,     /* a boolean, to `flag` */
	PARAM_ENCODING, /* "text" or "base64", to CALL_BASE64 */
	PARAM_EDITS     /* an array of edit_params, to the content */
};

struct param {
	const char *name; /* NULL ends a list */
	enum param_type type;
	bool required;
	const char *description;
	size_t field;
	uint32_t flag;
	uint32_t minimum;
};

struct tool_info {
	const char *name;
	const char *title;
	const char *description;
	const struct param *params;
	enum operation operation;
	bool destructive; /* it can replace or remove what is there */
	bool idempotent;  /* a second call with the same parameters is moot */
};

extern const struct tool_info tools[TOOL_COUNT];
extern const struct param edit_params[];

/* TOOL_UNKNOWN if there is none of that name. */
enum tool tool_by_name(const char *name);
const char *operation_name(enum operation operation);

/* The kind of a call with these flags. A dry run only reads. */
enum operation tool_operation(enum tool tool, uint32_t flags);

/* NULL if the list has none of that name. */
const struct param *param_by_name(const struct param *params, const char *name);

/* Append names with commas between them, for an error to show. */
void tools_put_names(struct buf *out);
void params_put_names(struct buf *out, const struct param *params);

#endif
