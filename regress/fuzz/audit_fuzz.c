/* What jbx-audit reads from strangers: logs, attestations and contents. */

#include <sys/mman.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/audit/attestation.h"
#include "common/base/timestamp.h"
#include "common/text/encoding.h"
#include "common/txn/net_changes.h"
#include "common/txn/store.h"
#include "jbx-audit/describe.h"
#include "jbx-audit/export_format.h"
#include "regress/fuzz/fuzz.h"

#define SESSION "20261225-000000-0123456789"
#define CONTENTS_MAGIC "jailbox-contents 2\n"

/* A session key of our own, since no fuzzer guesses a signature. */
static struct signer *signer;
static struct certificate certificate;

static void
make_signer(void)
{
	struct state state;
	struct error error;

	if (signer != NULL)
		return;
	setenv("XDG_STATE_HOME", fuzz_scratch(), 1);
	check(state_open(&state, true, &error));
	signer = xcheck(signer_new(&state, SESSION, &certificate, &error));
	state_close(&state);
}

/* Chain and sign an entry, whatever its `members` are. */
static void
add_entry(
    struct buf *log, uint64_t seq, const char *operation, struct span members)
{
	static struct digest head;
	autobuf struct buf line = { 0 };

	make_signer();
	buf_add_str(&line, "{\"timestamp\":\"2026-12-25T00:00:00.000Z\"");
	record_number(&line, "seq", seq);
	record_string(&line, "operation", operation);
	if (strcmp(operation, "start") == 0 ||
	    strcmp(operation, "restart") == 0) {
		record_number(&line, "version", LOG_VERSION);
		certificate_record(&line, &certificate);
	}
	buf_add_span(&line, members);
	record_string(&line, "prevHash",
	    seq > 0 ? digest_format(&head).text : LOG_GENESIS);
	buf_add_str(&line, "}");
	signer_sign(signer, &line);
	head = digest_of(buf_span(&line));
	buf_add_span(log, buf_span(&line));
	buf_add_str(log, "\n");
}

/* An entry is shown as plain text, and its changes can be recorded again. */
static void
examine(struct net_changes *effect, const json_t *entry)
{
	autobuf struct buf text = { 0 };
	struct changes changes = { 0 };

	describe_entry(&text, entry);
	describe_json(&text, entry);
	check(utf8_valid(buf_span(&text)));
	for (size_t i = 0; i < text.len; i++)
		check(text.data[i] >= ' ' || text.data[i] == '\n');
	if (record_get_changes(entry, &changes))
		for (size_t i = 0; i < changes.count; i++)
			net_changes_add(effect, &changes.items[i]);
	changes_free(&changes);
}

static bool
visit(void *effect, const json_t *entry)
{
	examine(effect, entry);
	return true;
}

static void
check_net_change(struct net_changes *effect)
{
	struct changes net = { 0 };

	net_changes_list(effect, &net);
	for (size_t i = 0; i < net.count; i++)
		check(!state_equal(&net.items[i].before, &net.items[i].after));
	changes_free(&net);
	net_changes_free(effect);
}

/* Fields are operations and their members, signed by a dishonest buyer. */
static void
fuzz_signed_log(struct cursor *in)
{
	const size_t step = cursor_u8(in) + 1U;
	struct net_changes effect = { .keep_others = step % 2 };
	autoverifier struct verifier whole = { .quick = true };
	autoverifier struct verifier pieces = { .visit = visit,
		.arg = &effect };
	autobuf struct buf log = { 0 };
	struct cursor again;

	for (uint64_t seq = 0; seq < 8 && cursor_more(in); seq++) {
		const char *operation = fuzz_string(in);

		add_entry(&log, seq, operation, fuzz_field(in));
	}
	verifier_feed(&whole, buf_span(&log));
	again = cursor_over(buf_span(&log));
	while (cursor_more(&again))
		verifier_feed(&pieces, fuzz_piece(&again, step));
	check(verifier_finish(&whole) == verifier_finish(&pieces));
	check_net_change(&effect);
}

/* Replace some bytes of `good`: an offset, a length and the new ones. */
static struct span
tamper(struct buf *out, struct span good, struct cursor *in)
{
	struct cursor rest = cursor_over(good);
	const size_t high = cursor_u8(in);
	const size_t at = (high << 8 | cursor_u8(in)) % (good.len + 1);

	buf_add_span(out, cursor_raw(&rest, at));
	fuzz_piece(&rest, cursor_u8(in));
	buf_add_span(out, in->rest);
	buf_add_span(out, rest.rest);
	return buf_span(out);
}

static struct span
good_log(void)
{
	static const char *const operations[] = { "start", "read", "seal" };
	static struct buf log;

	if (log.len == 0)
		for (size_t i = 0; i < nitems(operations); i++)
			add_entry(&log, i, operations[i],
			    span_of(",\"ending\":\"accepted\""));
	return buf_span(&log);
}

/* Only the log itself is intact and sealed. */
static void
fuzz_altered_log(struct cursor *in)
{
	autoverifier struct verifier verifier = { .quick = cursor_u8(in) == 'q',
		.identity = &certificate.identity };
	autobuf struct buf scratch = { 0 };
	const struct span log = tamper(&scratch, good_log(), in);

	verifier_feed(&verifier, log);
	check((verifier_finish(&verifier) == VERDICT_SEALED) ==
	    span_equal(log, good_log()));
}

static void
fuzz_attestation(struct cursor *in)
{
	static struct verifier verifier;
	static struct buf good;
	autobuf struct buf scratch = { 0 };
	struct certificate cert;
	struct error error;
	struct span file;

	if (good.len == 0) {
		verifier_feed(&verifier, good_log());
		attestation_build(&good, &verifier.summary);
		signer_sign(signer, &good);
		buf_add_str(&good, "\n");
	}
	file = tamper(&scratch, buf_span(&good), in);
	if (attestation_check(file, &certificate.identity, &verifier.summary,
		&cert, &error) == VERDICT_SEALED)
		check(file.len >= good.len - 1 &&
		    memcmp(file.data, good.data, good.len - 1) == 0);
	else
		check(!span_equal(file, buf_span(&good)));
}

/* Any bytes come back whole from a log, and a time has one spelling. */
static void
fuzz_member(struct cursor *in)
{
	const struct span bytes = in->rest;
	const char *text = fuzz_string(in);
	autobuf struct buf line = { 0 };
	autobuf struct buf back = { 0 };
	autojson json_t *entry = NULL;
	struct digest digest;
	uint64_t time;

	buf_add_str(&line, "{\"a\":0");
	record_span(&line, "b", bytes);
	buf_add_str(&line, "}");
	entry = record_parse(buf_span(&line));
	check(record_decode(json_object_get(entry, "b"), &back));
	check(span_equal(buf_span(&back), bytes));
	if (timestamp_parse(text, &time))
		check(strcmp(timestamp_format(time).text, text) == 0);
	if (digest_parse(&digest, text))
		check(strcasecmp(digest_format(&digest).text, text) == 0);
}

static void
put_record(struct buf *out, size_t kind, struct span content, struct span body)
{
	const uint32_t word = (uint32_t)(kind << 28 | body.len);
	const struct digest hash = digest_of(content);

	buf_put_u32(out, word);
	buf_put_u32(out, ~word);
	buf_add_span(out, digest_span(&hash));
	buf_add_span(out, body);
}

/* A contents file, however damaged, gives the right content or none. */
static void
fuzz_contents(struct cursor *in)
{
	static const char *const saved[] = { "one\n", "", "three\n" };
	const int fd = memfd_create("contents", 0);
	autobuf struct buf good = { 0 };
	autobuf struct buf scratch = { 0 };
	struct store *store;
	struct error error;
	struct span file;

	buf_add_str(&good, CONTENTS_MAGIC);
	for (size_t i = 0; i < nitems(saved); i++) {
		const struct span content = span_of(saved[i]);
		autobuf struct buf extents = { 0 };

		/* Every other one is bytes, and two extents that point to them.
		 */
		put_record(&good, i % 2, content, content);
		buf_put_u64(&extents, content.len);
		buf_put_u64(&extents, good.len - content.len);
		buf_put_u32(&extents, (uint32_t)(content.len + 1) / 2);
		buf_put_u64(&extents, good.len - content.len / 2);
		buf_put_u32(&extents, (uint32_t)content.len / 2);
		if (i % 2)
			put_record(&good, 2, content, buf_span(&extents));
	}
	file = tamper(&scratch, buf_span(&good), in);
	check(write_all(fd, file.data, file.len));
	store = store_adopt(fd, "contents", &error);
	for (size_t i = 0; i < nitems(saved); i++) {
		const struct digest hash = digest_of(span_of(saved[i]));
		autobuf struct buf out = { 0 };

		if (store != NULL && store_load(store, &hash, &out, &error))
			check(span_equal(buf_span(&out), span_of(saved[i])));
		else
			check(!span_equal(file, buf_span(&good)));
	}
	store_close(store);
}

/* The members of an export lie within it, in order. */
static void
fuzz_export(struct cursor *in)
{
	autoclose const int fd = memfd_create("export", MFD_CLOEXEC);
	struct export_index index = { 0 };
	struct error error;
	uint64_t end = 0;

	check(write_all(fd, in->rest.data, in->rest.len));
	if (export_index_read(&index, fd, &error)) {
		for (size_t i = 0; i < index.count; i++) {
			check(index.members[i].offset > end);
			end = index.members[i].offset + index.members[i].size;
		}
		check(end < in->rest.len);
	}
	export_index_free(&index);
}

const struct fuzz_case fuzz_cases[] = {
	{ 'a', fuzz_attestation },
	{ 'c', fuzz_contents },
	{ 'l', fuzz_altered_log },
	{ 'm', fuzz_member },
	{ 's', fuzz_signed_log },
	{ 'x', fuzz_export },
	{ 0 },
};
