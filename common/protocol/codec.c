#include "common/protocol/codec.h"

#include "common/base/limits.h"

#define LIMIT_WORD 64 /* a rule's name or a media type */

/*
 * A call has its last two fields only with this flag. Logs hold the hashes of
 * calls that were encoded without them, and a resumed session compares those.
 */
#define CALL_PAGED (CALL_ALL_FLAGS + 1U)

static uint32_t
get_bits(struct cursor *in, uint32_t allowed)
{
	const uint32_t bits = cursor_u32(in);

	if (bits & ~allowed)
		in->bad = true;
	return bits & allowed;
}

void
call_put(struct buf *out, const struct call *call)
{
	const bool paged = call->column != 0 || call->max_result != 0;

	buf_put_u8(out, (uint8_t)call->tool);
	buf_put_u32(out, call->flags | (paged ? CALL_PAGED : 0));
	buf_put_string(out, call->path);
	buf_put_string(out, call->destination);
	buf_put_string(out, call->pattern);
	buf_put_string(out, call->glob);
	buf_put_u64(out, call->offset);
	buf_put_u64(out, call->limit);
	buf_add_span(out, digest_span(&call->key));
	buf_put_bytes(out, call->content);
	if (paged) {
		buf_put_u64(out, call->column);
		buf_put_u64(out, call->max_result);
	}
}

struct call
call_get(struct cursor *in)
{
	struct call call = { 0 };

	call.tool = cursor_enum(in, TOOL_UNKNOWN);
	call.flags = get_bits(in, CALL_ALL_FLAGS | CALL_PAGED);
	call.path = cursor_string(in, LIMIT_PATH);
	call.destination = cursor_string(in, LIMIT_PATH);
	call.pattern = cursor_string(in, LIMIT_PATTERN);
	call.glob = cursor_string(in, LIMIT_PATTERN);
	call.offset = cursor_u64(in);
	call.limit = cursor_u64(in);
	call.key = cursor_digest(in);
	call.content = cursor_bytes(in, LIMIT_FILE);
	if (call.flags & CALL_PAGED) {
		call.column = cursor_u64(in);
		call.max_result = cursor_u64(in);
		in->bad |= call.max_result != 0 && call.max_result < LEAST_PAGE;
	}
	call.flags &= CALL_ALL_FLAGS;
	return call;
}

void
edit_put(struct buf *out, const struct edit *edit)
{
	buf_put_bytes(out, edit->old_text);
	buf_put_bytes(out, edit->new_text);
	buf_put_u8(out, edit->replace_all);
}

struct edit
edit_get(struct cursor *in)
{
	struct edit edit;

	edit.old_text = cursor_bytes(in, LIMIT_EDIT_BYTES);
	edit.new_text = cursor_bytes(in, LIMIT_EDIT_BYTES);
	edit.replace_all = cursor_bool(in);
	return edit;
}

void
entry_put(struct buf *out, const struct entry *entry)
{
	buf_put_u8(out, (uint8_t)entry->type);
	buf_put_u32(out, entry->mode);
	buf_put_u64(out, entry->size);
	buf_put_u64(out, entry->line);
	buf_put_string(out, entry->path);
	buf_put_bytes(out, entry->data);
}

struct entry
entry_get(struct cursor *in)
{
	struct entry entry;

	entry.type = cursor_enum(in, FT_COUNT);
	entry.mode = get_bits(in, 07777);
	entry.size = cursor_u64(in);
	entry.line = cursor_u64(in);
	entry.path = cursor_string(in, LIMIT_PATH);
	entry.data = cursor_bytes(in, LIMIT_FILE);
	return entry;
}

void
answer_put_head(struct buf *out, const struct answer *answer)
{
	buf_put_u8(out, (uint8_t)answer->status);
	buf_put_string(out, answer->path);
	buf_put_string(out, answer->note);
	buf_put_u8(out, answer->truncated);
	buf_put_u8(out, (uint8_t)answer->type);
	buf_put_u8(out, (uint8_t)answer->encoding);
	buf_put_string(out, answer->mime);
	buf_put_u32(out, answer->mode);
	buf_put_u64(out, answer->size);
	buf_put_u64(out, answer->lines);
	buf_put_u64(out, answer->modified);
	buf_put_u8(out, answer->score);
	buf_put_string(out, answer->destination);
	buf_put_u32(out, answer->new_parents);
	buf_put_u8(out, answer->secret);
	buf_put_u8(out, answer->approved);
	buf_put_u8(out, answer->hashed);
	buf_add_span(out, digest_span(&answer->hash));
	buf_put_bytes(out, answer->entries);
	buf_put_length(out, answer->data.len);
}

struct answer
answer_get(struct cursor *in)
{
	struct answer answer;

	answer.status = cursor_enum(in, ST_COUNT);
	answer.path = cursor_string(in, LIMIT_PATH);
	answer.note = cursor_string(in, LIMIT_NOTE);
	answer.truncated = cursor_bool(in);
	answer.type = cursor_enum(in, FT_COUNT);
	answer.encoding = cursor_enum(in, ENC_COUNT);
	answer.mime = cursor_string(in, LIMIT_WORD);
	answer.mode = get_bits(in, 07777);
	answer.size = cursor_u64(in);
	answer.lines = cursor_u64(in);
	answer.modified = cursor_u64(in);
	answer.score = cursor_enum(in, SCORE_MAX + 1);
	answer.destination = cursor_string(in, LIMIT_PATH);
	answer.new_parents = cursor_u32(in);
	answer.secret = cursor_bool(in);
	answer.approved = cursor_bool(in);
	answer.hashed = cursor_bool(in);
	answer.hash = cursor_digest(in);
	answer.entries = cursor_bytes(in, LIMIT_MOVE_BYTES);
	answer.data = cursor_bytes(in, LIMIT_FILE);
	return answer;
}

void
finding_put(struct buf *out, const struct finding *finding)
{
	buf_put_u8(out, (uint8_t)finding->reason);
	buf_put_u8(out, finding->directory);
	buf_put_string(out, finding->path);
	buf_put_string(out, finding->rule);
	buf_put_u64(out, finding->line);
}

struct finding
finding_get(struct cursor *in)
{
	struct finding finding;

	finding.reason = cursor_enum(in, REASON_COUNT);
	finding.directory = cursor_bool(in);
	finding.path = cursor_string(in, LIMIT_PATH);
	finding.rule = cursor_string(in, LIMIT_WORD);
	finding.line = cursor_u64(in);
	return finding;
}

void
prescan_put(struct buf *out, const struct prescan *prescan)
{
	buf_put_u8(out, (uint8_t)prescan->status);
	buf_put_string(out, prescan->note);
	buf_put_u64(out, prescan->files);
	buf_put_u64(out, prescan->bytes);
	buf_add_span(out, digest_span(&prescan->hash));
}

struct prescan
prescan_get(struct cursor *in)
{
	struct prescan prescan;

	prescan.status = cursor_enum(in, ST_COUNT);
	prescan.note = cursor_string(in, LIMIT_NOTE);
	prescan.files = cursor_u64(in);
	prescan.bytes = cursor_u64(in);
	prescan.hash = cursor_digest(in);
	return prescan;
}
