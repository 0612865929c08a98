#include "jbx-relayc/sovguard/api.h"

#include <sys/param.h>

#include <string.h>

#include "common/base/jsonw.h"
#include "common/base/limits.h"
#include "common/text/json.h"
#include "jbx-relayc/sovguard/envelope.h"

#define PATH_LONGEST 1024
#define FLAGS_MAX 8
#define FLAG_LONGEST 64

/*
 * Everything goes as plain text. The service calls a type that it does not
 * know safe without looking, and from HTML it drops the tags.
 */
#define MIME_TYPE "\"text/plain\""

/* The least score that goes with each action. */
static const struct {
	const char *name;
	uint8_t score;
} actions[] = { { "allow", 0 }, { "warn", SCORE_WARN },
	{ "block", SCORE_BLOCK } };

/* The service refuses a longer path, and the end of one says the most. */
static void
put_path(struct buf *out, const char *path)
{
	const size_t len = strlen(path);

	jsonw_string(out, span_of(path + len - MIN(len, PATH_LONGEST)));
}

struct span
api_put_scan(struct buf *out, const char *path, bool runs_on_host,
    struct span content, size_t max)
{
	const size_t start = out->len;
	size_t len;

	buf_add_str(out, "{\"mimeType\":" MIME_TYPE ",\"context\":{\"path\":");
	put_path(out, path);
	buf_printf(out, ",\"executes_on_host\":%s},\"content\":",
	    runs_on_host ? "true" : "false");
	len = (max - (out->len - start) - strlen("\"\"}")) / 4 * 3;
	put_base64_string(out, SPAN(content.data, MIN(len, content.len)));
	buf_add_str(out, "}");

	len = len < content.len ? len - API_OVERLAP : content.len;
	return SPAN(content.data + len, content.len - len);
}

void
api_put_report(
    struct buf *out, const char *path, const struct digest *hash, uint8_t score)
{
	buf_printf(out,
	    "{\"content_hash\":\"%s\",\"score\":%u.%02u,"
	    "\"verdict\":\"false_positive\",\"mime_type\":" MIME_TYPE,
	    digest_format(hash).text, score / 100U, score % 100U);
	if (*path != '\0') {
		buf_add_str(out, ",\"file_path\":");
		put_path(out, path);
	}
	buf_add_str(out, "}");
}

/* Keep each flag's name alone: what follows it may quote the file. */
static void
add_flags(struct strlist *flags, const json_t *array)
{
	for (size_t i = 0;
	     i < json_array_size(array) && flags->count < FLAGS_MAX; i++) {
		const char *flag = json_cstring(json_array_get(array, i));
		autofree char *name = NULL;
		size_t len;

		if (flag == NULL)
			continue;
		len = strspn(flag,
		    "abcdefghijklmnopqrstuvwxyz"
		    "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-:.");
		name = xstrndup(flag, MIN(len, FLAG_LONGEST));
		if (len > 0 && !strlist_has(flags, name))
			strlist_add(flags, name);
	}
}

/* Older servers send no action. One that is unknown is no verdict. */
static bool
least_score(const json_t *answer, uint8_t *score)
{
	const json_t *action = json_object_get(answer, "action");

	*score =
	    json_is_false(json_object_get(answer, "safe")) ? SCORE_WARN : 0;
	for (size_t i = 0; i < nitems(actions); i++)
		if (span_equal(json_span(action), span_of(actions[i].name))) {
			*score = actions[i].score;
			return true;
		}
	return action == NULL || json_is_null(action);
}

bool
api_add_verdict(struct api_verdict *verdict, struct span body)
{
	struct error ignored;
	json_auto_t *answer = json_parse(body, &ignored);
	const json_t *number = json_object_get(answer, "score");
	const double fraction = json_number_value(number);
	uint8_t least, score;

	if (!json_is_number(number) || fraction < 0 || fraction > 1 ||
	    !least_score(answer, &least))
		return false;

	/* The service says "block" of much that is harmless to read. */
	if (!verdict->of_write)
		least = MIN(least, SCORE_WARN);

	/* Round down, so that 0.699 does not block, but keep 0.29 at 29. */
	score = (uint8_t)(fraction * SCORE_MAX + 1e-6);
	verdict->score = MAX(verdict->score, MAX(score, least));
	add_flags(&verdict->flags, json_object_get(answer, "flags"));
	add_flags(&verdict->flags, json_object_get(answer, "warnings"));
	return true;
}
