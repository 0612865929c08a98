#include "jbx-relayc/relay/packets.h"

#include <string.h>

#include "common/base/jsonw.h"
#include "common/base/limits.h"
#include "common/wire/base64.h"
#include "common/wire/sio.h"
#include "common/wire/toolresult.h"

void
packet_bare(struct buf *out, const char *name)
{
	sio_begin_event(out, name, false);
	sio_end_event(out);
}

static void
begin(struct buf *out, const char *name)
{
	sio_begin_event(out, name, true);
	buf_add_str(out, "{");
}

static void
end(struct buf *out)
{
	buf_add_str(out, "}");
	sio_end_event(out);
}

static void
put_public_key(struct buf *out, const struct session_key *key)
{
	/* The 12 DER bytes before an Ed25519 key (RFC 8410), in base64. */
	static const char header[] = "MCowBQYDK2VwAyEA";

	buf_printf(
	    out, "\"publicKey\":\"-----BEGIN PUBLIC KEY-----\\n%s", header);
	base64_encode(out, SPAN(key->bytes, sizeof(key->bytes)));
	buf_add_str(out, "\\n-----END PUBLIC KEY-----\\n\"");
}

void
packet_session_key(struct buf *out, const struct session_key *key)
{
	begin(out, "jailbox:session_key");
	put_public_key(out, key);
	end(out);
}

/* Append as many paths as leave `spare` bytes below `max`, and count them. */
static size_t
put_paths(struct buf *out, const char *name, const struct strlist *paths,
    size_t max, size_t spare)
{
	size_t count;

	buf_printf(out, ",\"%s\":[", name);
	for (count = 0; count < paths->count; count++) {
		const size_t before = out->len;

		buf_add_str(out, count > 0 ? "," : "");
		jsonw_string(out, span_of(paths->items[count]));
		if (out->len + spare > max) {
			out->len = before;
			break;
		}
	}
	buf_add_str(out, "]");
	return count;
}

size_t
packet_prescan(struct buf *out, size_t max, const struct digest *hash,
    const struct strlist *excluded, const struct strlist *overrides)
{
	const struct digest_text text = digest_format(hash);
	size_t count = 0;

	begin(out, "jailbox:pre_scan_done");
	buf_printf(
	    out, "\"directoryHash\":\"%s\"", text.text + strlen(DIGEST_PREFIX));
	if (overrides->count > 0)
		count = put_paths(out, "exclusionOverrides", overrides, max,
		    strlen("],\"excludedFiles\":[]}]"));
	count += put_paths(out, "excludedFiles", excluded, max, strlen("]}]"));
	end(out);
	return count;
}

void
packet_override(struct buf *out, const char *path)
{
	begin(out, "jailbox:exclusion_override");
	buf_add_str(out, "\"exclusionOverrides\":[");
	jsonw_string(out, span_of(path));
	buf_add_str(out, "]");
	end(out);
}

void
packet_log(struct buf *out, size_t max, const struct session_key *key,
    const struct strlist *lines)
{
	size_t head = 0, tail = 0, size;

	begin(out, "jailbox:audit_log");
	put_public_key(out, key);
	buf_add_str(out, ",\"entries\":[");

	/* Each line is followed by a comma, or by the closing bracket. */
	for (size = out->len + strlen("}]"); head + tail < lines->count;) {
		const bool from_tail = tail <= head;

		size +=
		    strlen(lines->items[from_tail ? lines->count - 1 - tail :
						    head]) +
		    1;
		if (size > max)
			break;
		*(from_tail ? &tail : &head) += 1;
	}
	for (size_t i = 0; i < lines->count; i++)
		if (i < head || i >= lines->count - tail)
			buf_printf(out, "%s%s", lines->items[i],
			    i + 1 < lines->count ? "," : "");
	buf_add_str(out, "]");
	end(out);
}

char *
packet_metadata(const struct call_label *label, const struct answer *answer)
{
	const enum operation operation =
	    tool_operation(label->tool, label->flags);
	const bool done = answer->status == ST_OK;
	autobuf struct buf out = { 0 };

	buf_printf(
	    &out, "{\"operation\":\"%s\",\"path\":", operation_name(operation));

	/* Where a refused path really leads is not the agent's to learn. */
	jsonw_string(&out,
	    span_of(
		done && answer->path[0] != '\0' ? answer->path : label->path));
	buf_printf(
	    &out, ",\"sovguardScore\":%g", (double)answer->score / SCORE_MAX);
	if (done && answer->hashed)
		buf_printf(&out, ",\"sizeBytes\":%ju,\"contentHash\":\"%s\"",
		    (uintmax_t)answer->size, digest_format(&answer->hash).text);
	if (operation == OP_WRITE &&
	    (answer->approved || answer->status == ST_REJECTED))
		buf_printf(&out, ",\"approved\":%s",
		    answer->approved ? "true" : "false");
	if (status_is_refusal(answer->status)) {
		buf_add_str(&out, ",\"blocked\":true,\"blockReason\":");
		jsonw_string(&out, span_of(status_text(answer->status)));
	}
	buf_add_str(&out, "}");
	return xstrdup(buf_cstr(&out));
}

void
packet_result(struct buf *out, const struct call_label *label,
    const struct answer *answer, const char *metadata)
{
	begin(out, "mcp:result");
	buf_printf(out, "\"id\":%s,", label->id);
	if (answer->status == ST_OK) {
		buf_add_str(out, "\"success\":true,\"result\":{");
		toolresult_put(out, label->tool, label->flags, answer, NULL);
		buf_add_str(out, "}");
	} else {
		buf_add_str(out, "\"success\":false,\"error\":");
		jsonw_string(out, answer->data);
	}
	buf_printf(out, ",\"metadata\":%s", metadata);
	end(out);
}
