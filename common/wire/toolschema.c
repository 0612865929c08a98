#include "common/wire/toolschema.h"

#include "common/base/jsonw.h"
#include "common/protocol/tools.h"

static const char *const type_schemas[] = {
	[PARAM_PATH] = "\"type\":\"string\"",
	[PARAM_PATTERN] = "\"type\":\"string\"",
	[PARAM_TEXT] = "\"type\":\"string\"",
	[PARAM_COUNT] = "\"type\":\"integer\"",
	[PARAM_BOOLEAN] = "\"type\":\"boolean\"",
	[PARAM_FLAG] = "\"type\":\"boolean\"",
	[PARAM_ENCODING] = "\"type\":\"string\",\"enum\":[\"text\",\"base64\"]",
	[PARAM_EDITS] = "\"type\":\"array\",\"minItems\":1",
};

static const char *
boolean(bool value)
{
	return value ? "true" : "false";
}

static void
put_object_schema(struct buf *out, const struct param *params)
{
	autobuf struct buf required = { 0 };

	buf_add_str(out, "{\"type\":\"object\",\"properties\":{");
	for (const struct param *param = params; param->name != NULL; param++) {
		buf_printf(out,
		    "%s\"%s\":{%s,\"description\":", param > params ? "," : "",
		    param->name, type_schemas[param->type]);
		jsonw_string(out, span_of(param->description));
		if (param->type == PARAM_COUNT)
			buf_printf(out, ",\"minimum\":%u", param->minimum);
		if (param->type == PARAM_EDITS) {
			buf_add_str(out, ",\"items\":");
			put_object_schema(out, edit_params);
		}
		buf_add_str(out, "}");
		if (param->required)
			buf_printf(&required, "%s\"%s\"",
			    required.len > 0 ? "," : "", param->name);
	}
	buf_printf(out, "},\"required\":[%s]}", buf_cstr(&required));
}

static void
put_tool(struct buf *out, const struct tool_info *tool)
{
	const bool reads = tool->operation != OP_WRITE;

	buf_printf(out,
	    "{\"name\":\"%s\",\"title\":\"%s\",\"description\":", tool->name,
	    tool->title);
	jsonw_string(out, span_of(tool->description));
	buf_add_str(out, ",\"inputSchema\":");
	put_object_schema(out, tool->params);
	/* Revision 2025-03-26 has the title among the annotations only. */
	buf_printf(out,
	    ",\"annotations\":{\"title\":\"%s\",\"readOnlyHint\":%s,"
	    "\"destructiveHint\":%s,\"idempotentHint\":%s,"
	    "\"openWorldHint\":false}}",
	    tool->title, boolean(reads), boolean(tool->destructive),
	    boolean(reads || tool->idempotent));
}

void
toolschema_put(struct buf *out, bool writable)
{
	const char *separator = "";

	buf_add_str(out, "[");
	for (enum tool tool = 0; tool < TOOL_UNKNOWN; tool++) {
		if (tools[tool].operation == OP_WRITE && !writable)
			continue;
		buf_add_str(out, separator);
		put_tool(out, &tools[tool]);
		separator = ",";
	}
	buf_add_str(out, "]");
}
