#include "jbx-monitor/console/heading.h"

#include <sys/stat.h>

#include "jbx-monitor/console/paint.h"
#include "jbx-monitor/rights.h"

static const char *const ending_names[] = {
	[ENDINGS_NONE] = "none",
	[ENDINGS_LF] = "LF",
	[ENDINGS_CRLF] = "CRLF",
	[ENDINGS_MIXED] = "a mix of LF and CRLF",
};

static printf_like(2, 3) void remark(struct buf *out, const char *fmt, ...)
{
	va_list ap;

	buf_add_str(out, "    ");
	va_start(ap, fmt);
	paint_va(out, STYLE_WARNING, fmt, ap);
	va_end(ap);
	buf_add_str(out, "\n");
}

static bool
ends_in_newline(struct span text)
{
	return text.data[text.len - 1] == '\n';
}

static bool
has_bom(const struct version *version)
{
	return version->encoding == ENC_UTF8 &&
	    version->text.len < version->raw.len;
}

/* Name the differences that a diff cannot show, such as line endings. */
static void
remark_on_form(struct buf *out, const struct comparison *c)
{
	const struct version *old = &c->old, *new = &c->new;

	if (old->encoding != new->encoding)
		remark(out, "the encoding changes from %s to %s",
		    encoding_name(old->encoding), encoding_name(new->encoding));
	else if (has_bom(old) != has_bom(new))
		remark(out, "the byte order mark (BOM) is %s",
		    has_bom(new) ? "added" : "removed");
	if (old->text.len == 0 || new->text.len == 0 ||
	    span_equal(old->text, new->text))
		return;

	if (c->remark == REMARK_ONLY_ENDINGS)
		remark(out, "only the line endings change, from %s to %s",
		    ending_names[old->endings], ending_names[new->endings]);
	else if (old->endings != new->endings &&
	    old->endings != ENDINGS_NONE &&new->endings != ENDINGS_NONE)
		remark(out, "the line endings change too, from %s to %s",
		    ending_names[old->endings], ending_names[new->endings]);
	else if (c->remark == REMARK_ONLY_BLANKS)
		remark(out, "only spaces and tabs change");
	if (ends_in_newline(old->text) != ends_in_newline(new->text))
		remark(out, "the final newline is %s",
		    ends_in_newline(new->text) ? "added" : "removed");
}

static const char *
kind_of(const struct version *version)
{
	return version->encoding == ENC_BINARY ? "binary data" : "text";
}

static void
remark_on_content(
    struct buf *out, const struct change *change, const struct comparison *c)
{
	const struct version *old = &c->old, *new = &c->new;
	const struct version *only = new->raw.len > 0 ? new : old;
	const bool both =
	    change->before.type != FT_ABSENT && change->after.type != FT_ABSENT;
	const bool alarming = old->encoding != ENC_BINARY;

	if (both && span_equal(old->raw, new->raw)) {
		remark(out, "the content stays the same");
	} else if (c->remark == REMARK_DISGUISED) {
		paint(out, STYLE_ALARM,
		    "    ! Careful: marked as UTF-16, but holds ASCII that a shell could run; these are its bytes");
		buf_add_str(out, "\n");
	} else if (c->remark >= REMARK_BINARY && both) {
		paint(out, alarming ? STYLE_ALARM : STYLE_WARNING,
		    "    %s%s of %s becomes %s of %s",
		    alarming ? "! Careful: " : "",
		    quota_format(QUOTA_TRANSFER, old->raw.len).text,
		    kind_of(old),
		    quota_format(QUOTA_TRANSFER, new->raw.len).text,
		    kind_of(new));
		buf_add_str(out, "\n");
	} else if (c->remark >= REMARK_BINARY) {
		remark(out, "binary data: %s",
		    quota_format(QUOTA_TRANSFER, only->raw.len).text);
	} else if (both) {
		remark_on_form(out, c);
	} else if (only->raw.len == 0) {
		remark(out, "the file is empty");
	} else if (only->encoding != ENC_UTF8) {
		remark(
		    out, "the encoding is %s", encoding_name(only->encoding));
	}
}

static void
remark_on_target(
    struct buf *out, const char *verb, const struct file_state *link)
{
	if (link->content.len == 0)
		return;
	paint(out, STYLE_WARNING, "    the link %s to ", verb);
	paint_span(out, STYLE_BOLD, link->content);
	buf_add_str(out, "\n");
}

/* What matters most about a change of mode. */
static const char *
mode_effect(const struct file_state *before, const struct file_state *after)
{
	const uint32_t gained = after->mode & ~before->mode;
	const uint32_t lost = before->mode & ~after->mode;

	if ((gained & S_IWOTH) != 0)
		return ": anyone may write to it";
	if (after->type == FT_FILE && (gained & S_IXUSR) != 0)
		return ": it becomes executable";
	if (after->type == FT_FILE && (lost & S_IXUSR) != 0)
		return ": it is no longer executable";
	if ((gained & S_IROTH) != 0)
		return ": anyone may read it";
	if ((lost & S_IWUSR) != 0)
		return ": it becomes read-only";
	return (lost & S_IROTH) != 0 ? ": others may no longer read it" : "";
}

void
paint_heading(struct buf *out, const struct change *change,
    const struct comparison *c, const char *move)
{
	const struct file_state *before = &change->before;
	const struct file_state *after = &change->after;
	const enum file_type type =
	    after->type != FT_ABSENT ? after->type : before->type;
	const bool has_lines =
	    type != FT_SYMLINK && c->remark != REMARK_ILLEGIBLE;

	if (change->from != NULL) {
		paint(out, STYLE_ACCENT, "  %s ", move);
		paint(out, STYLE_BOLD, "%s", change->from);
		paint(out, STYLE_ACCENT, " to ");
	} else if (before->type == FT_ABSENT)
		paint(out, STYLE_GOOD, "  new %s ", file_type_name(type));
	else if (after->type != FT_ABSENT)
		paint(out, STYLE_ACCENT, "  change ");
	else if (type == FT_FILE)
		paint(out, STYLE_BAD, "  delete ");
	else
		paint(out, STYLE_BAD, "  delete %s ", file_type_name(type));
	paint(out, STYLE_BOLD, "%s", change->path);
	if (has_lines && c->new.changed_lines > 0)
		paint(out, STYLE_GOOD, " +%zu", c->new.changed_lines);
	if (has_lines && c->old.changed_lines > 0)
		paint(out, STYLE_BAD, " -%zu", c->old.changed_lines);
	buf_add_str(out, "\n");

	if (type == FT_SYMLINK) {
		remark_on_target(out, "pointed", before);
		remark_on_target(out, "points", after);
	} else if (c->reply.len > 0)
		remark_on_content(out, change, c);
	if (before->type != FT_ABSENT && after->type != FT_ABSENT &&
	    before->mode != after->mode)
		remark(out, "the mode changes from %04o to %04o%s",
		    before->mode, after->mode, mode_effect(before, after));
	else if (after->type == FT_FILE && (after->mode & 0111) != 0)
		remark(out, "the file is executable");
}
