#include "common/protocol/tools.h"

#include <string.h>

#include "common/protocol/codec.h"

#define REQUIRED true
#define OPTIONAL false
#define CALL(member) .field = offsetof(struct call, member)
#define EDIT(member) .field = offsetof(struct edit, member)

/* The descriptions are all that a model knows of a tool before it calls. */

/* clang-format off */
#define FILE_PATH { "path", PARAM_PATH, REQUIRED, \
	"The file, relative to the project's root, such as src/main.c.", \
	CALL(path) }
#define START_PATH { "path", PARAM_PATH, OPTIONAL, \
	"A directory, relative to the project's root. Default: the root.", \
	CALL(path) }
#define INCLUDE_IGNORED { "includeIgnored", PARAM_FLAG, OPTIONAL, \
	"Also cover what .gitignore ignores. Default: false.", \
	.flag = CALL_INCLUDE_IGNORED }
#define FIRST_ENTRY { "offset", PARAM_COUNT, OPTIONAL, \
	"The first result to return, counting from 1, if a note gave one.", \
	CALL(offset) }

static const struct param read_file[] = {
	FILE_PATH,
	{ "offset", PARAM_COUNT, OPTIONAL,
	    "The first line to return, counting from 1.", CALL(offset) },
	{ "limit", PARAM_COUNT, OPTIONAL,
	    "How many lines to return. Default: all.",
	    CALL(limit), .minimum = 1 },
	{ "column", PARAM_COUNT, OPTIONAL,
	    "The byte of that first line to start at, if a note gave one.",
	    CALL(column) },
	{ "encoding", PARAM_ENCODING, OPTIONAL,
	    "\"base64\" returns the raw bytes, for a binary file. "
	    "Default: \"text\"." },
	{ NULL }
};

static const struct param write_file[] = {
	FILE_PATH,
	{ "content", PARAM_TEXT, REQUIRED,
	    "The whole new content of the file.", CALL(content) },
	{ "encoding", PARAM_ENCODING, OPTIONAL,
	    "\"base64\" if content is the file's raw bytes in base64. "
	    "Default: \"text\"." },
	{ NULL }
};

static const struct param list_directory[] = { START_PATH, FIRST_ENTRY, { NULL } };

static const struct param search_files[] = {
	{ "pattern", PARAM_PATTERN, REQUIRED,
	    "A Perl-compatible regular expression, matched against each line.",
	    CALL(pattern) },
	{ "path", PARAM_PATH, OPTIONAL,
	    "The directory or file to search, relative to the project's root. "
	    "Default: the root.", CALL(path) },
	{ "glob", PARAM_PATTERN, OPTIONAL,
	    "Search only the files that match, such as *.c or "
	    "src/**/*.{js,ts}.", CALL(glob) },
	{ "literal", PARAM_FLAG, OPTIONAL,
	    "Take pattern as plain text. Default: false.",
	    .flag = CALL_LITERAL },
	{ "ignoreCase", PARAM_FLAG, OPTIONAL,
	    "Match in any letter case. Default: false.",
	    .flag = CALL_IGNORE_CASE },
	{ "maxResults", PARAM_COUNT, OPTIONAL,
	    "The most lines to return, up to 10000. Default: 100.",
	    CALL(limit), .minimum = 1 },
	FIRST_ENTRY,
	INCLUDE_IGNORED,
	{ NULL }
};

static const struct param any_path[] = {
	{ "path", PARAM_PATH, REQUIRED,
	    "A file or directory, relative to the project's root.",
	    CALL(path) },
	{ NULL }
};

static const struct param directory_tree[] = {
	START_PATH,
	{ "depth", PARAM_COUNT, OPTIONAL,
	    "How many levels to show; 1 is the directory's own entries. "
	    "Default: as many as fit in 10000 entries.",
	    CALL(limit), .minimum = 1 },
	INCLUDE_IGNORED,
	{ NULL }
};

static const struct param find_files[] = {
	{ "glob", PARAM_PATTERN, REQUIRED,
	    "Such as *.py, test_* or src/**/*.{js,ts}. With no \"/\" it "
	    "matches names at any depth.", CALL(glob) },
	START_PATH,
	FIRST_ENTRY,
	INCLUDE_IGNORED,
	{ NULL }
};

const struct param edit_params[] = {
	{ "oldText", PARAM_TEXT, REQUIRED,
	    "The exact text to replace, indentation included. Not a regular "
	    "expression.", EDIT(old_text) },
	{ "newText", PARAM_TEXT, REQUIRED,
	    "What takes its place, as given; empty to delete it.",
	    EDIT(new_text) },
	{ "replaceAll", PARAM_BOOLEAN, OPTIONAL,
	    "Replace every occurrence. Default: false.", EDIT(replace_all) },
	{ NULL }
};

static const struct param edit_file[] = {
	FILE_PATH,
	{ "edits", PARAM_EDITS, REQUIRED,
	    "The replacements, made in order, each on the result of the last." },
	{ "dryRun", PARAM_FLAG, OPTIONAL,
	    "Return the diff and change nothing. Default: false.",
	    .flag = CALL_DRY_RUN },
	{ NULL }
};

static const struct param create_directory[] = {
	{ "path", PARAM_PATH, REQUIRED,
	    "The new directory, relative to the project's root.", CALL(path) },
	{ NULL }
};

static const struct param move_file[] = {
	{ "source", PARAM_PATH, REQUIRED,
	    "The file or directory to move, relative to the project's root.",
	    CALL(path) },
	{ "destination", PARAM_PATH, REQUIRED,
	    "Its whole new path, name included.", CALL(destination) },
	{ NULL }
};

const struct tool_info tools[TOOL_COUNT] = {
	[TOOL_READ_FILE] = { "read_file", "Read a file",
	    "Return a file's content exactly, without line numbers. A file "
	    "above 10 MiB must be read in ranges of lines, with offset and "
	    "limit. An image comes back as an image.",
	    read_file, OP_READ },
	[TOOL_WRITE_FILE] = { "write_file", "Write a file",
	    "Create a file, or replace all of one, with up to 10 MiB. Missing "
	    "parent directories are created. An existing file keeps its "
	    "permissions and text encoding. To change part of a file, use "
	    "edit_file.",
	    write_file, OP_WRITE, .destructive = true, .idempotent = true },
	[TOOL_LIST_DIRECTORY] = { "list_directory", "List a directory",
	    "List one directory as JSON [{name, type, size}], sorted by name. "
	    "For several levels, use directory_tree.",
	    list_directory, OP_LIST },
	[TOOL_SEARCH_FILES] = { "search_files", "Search in files",
	    "Search the contents of text files, like grep -r. Returns JSON "
	    "[{file, line, content}], with paths from the project's root. To "
	    "find files by name, use find_files.",
	    search_files, OP_SEARCH },
	[TOOL_GET_FILE_INFO] = { "get_file_info", "Describe a file",
	    "Return JSON {type, size, modified, mode} for a file or directory, "
	    "and for a text file its number of lines and its encoding.",
	    any_path, OP_LIST },
	[TOOL_DIRECTORY_TREE] = { "directory_tree", "Show a directory tree",
	    "Return what is under a directory as nested JSON [{name, type, "
	    "children}]. A directory that lacks children was not opened. In a "
	    "large project, start with depth 2.",
	    directory_tree, OP_LIST },
	[TOOL_FIND_FILES] = { "find_files", "Find files by name",
	    "Find files whose path matches a glob. Returns a JSON array of "
	    "paths from the project's root. To search contents, use "
	    "search_files.",
	    find_files, OP_LIST },
	[TOOL_EDIT_FILE] = { "edit_file", "Edit a file",
	    "Replace exact text in an existing file and return the unified "
	    "diff. Each oldText must occur exactly once, so include enough of "
	    "the lines around it, or set replaceAll. Either all edits are made "
	    "or none is. The file keeps its line endings and encoding.",
	    edit_file, OP_WRITE, .destructive = true },
	[TOOL_CREATE_DIRECTORY] = { "create_directory", "Create a directory",
	    "Create a directory and any missing parents. There is no need to "
	    "call this before write_file.",
	    create_directory, OP_WRITE, .idempotent = true },
	[TOOL_DELETE_FILE] = { "delete_file", "Delete a file",
	    "Delete one file or one empty directory.",
	    any_path, OP_WRITE, .destructive = true, .idempotent = true },
	[TOOL_MOVE_FILE] = { "move_file", "Move or rename",
	    "Move or rename a file or directory. It fails if the destination "
	    "exists.",
	    move_file, OP_WRITE, .destructive = true },
	[TOOL_UNKNOWN] = { "unknown", .operation = OP_READ },
};
/* clang-format on */

enum tool
tool_by_name(const char *name)
{
	enum tool tool = 0;

	while (tool < TOOL_UNKNOWN && strcmp(tools[tool].name, name) != 0)
		tool++;
	return tool;
}

enum operation
tool_operation(enum tool tool, uint32_t flags)
{
	if (tool == TOOL_EDIT_FILE && (flags & CALL_DRY_RUN))
		return OP_READ;
	return tools[tool].operation;
}

const char *
operation_name(enum operation operation)
{
	static const char *const names[] = {
		[OP_READ] = "read",
		[OP_WRITE] = "write",
		[OP_LIST] = "list_dir",
		[OP_SEARCH] = "search",
	};

	return names[operation];
}

const struct param *
param_by_name(const struct param *params, const char *name)
{
	for (; params->name != NULL; params++)
		if (strcmp(params->name, name) == 0)
			return params;
	return NULL;
}

void
tools_put_names(struct buf *out)
{
	for (enum tool tool = 0; tool < TOOL_UNKNOWN; tool++)
		buf_printf(out, "%s%s", tool > 0 ? ", " : "", tools[tool].name);
}

void
params_put_names(struct buf *out, const struct param *params)
{
	for (const struct param *param = params; param->name != NULL; param++)
		buf_printf(out, "%s%s%s", param > params ? ", " : "",
		    param->name, param->required ? "" : " (optional)");
}
