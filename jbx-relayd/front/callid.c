#include "jbx-relayd/front/callid.h"

#include <ctype.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>

#include "common/base/jsonw.h"
#include "common/text/jsonr.h"

bool
callid_wrap(struct buf *out, struct span own, uint32_t epoch)
{
	autobuf struct buf text = { 0 };
	uint64_t number;

	if (jsonr_number(own, &number)) {
		buf_printf(out, "~%" PRIu32 "#%" PRIu64, epoch, number);
		return true;
	}
	if (!jsonr_text(own, CALLID_MAX_AGENT, &text))
		return false;
	if (epoch != 1 || buf_cstr(&text)[0] == '~')
		buf_printf(out, "~%" PRIu32 ":", epoch);
	buf_add_span(out, buf_span(&text));
	return true;
}

void
callid_random(struct buf *out)
{
	uint8_t random[16];
	char hex[2 * sizeof(random) + 1];

	randombytes_buf(random, sizeof(random));
	buf_printf(out, "~~%s",
	    sodium_bin2hex(hex, sizeof(hex), random, sizeof(random)));
}

uint32_t
callid_unwrap(struct buf *out, const char *id)
{
	unsigned long long epoch;
	uint64_t number;
	char *rest;

	if (id[0] != '~') {
		jsonw_string(out, span_of(id));
		return 1;
	}
	if (!isdigit((unsigned char)id[1]) ||
	    (epoch = strtoull(id + 1, &rest, 10)) > UINT32_MAX)
		return 0;
	if (*rest == ':')
		jsonw_string(out, span_of(rest + 1));
	else if (*rest == '#' && jsonr_number(span_of(rest + 1), &number))
		buf_printf(out, "%" PRIu64, number);
	else
		return 0;
	return (uint32_t)epoch;
}
