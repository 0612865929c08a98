#include "jbx-audit/input.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/audit/attestation.h"
#include "common/audit/catalog.h"
#include "common/audit/record.h"
#include "common/audit/relay_attestation.h"
#include "common/base/log.h"
#include "common/confine/confine.h"
#include "common/text/encoding.h"

#define EXPORTED_CONTENTS_MAX MIB(2048)

struct public_key
input_read_key(const char *flag, const char *value)
{
	static const char blank[] = " \t\r\n";
	char text[256] = "", *key = text;
	autoclose int fd = -1;
	struct public_key parsed;

	if (key_parse(&parsed, value))
		return parsed;
	fd = open(value, O_RDONLY | O_CLOEXEC);
	if (fd == -1 || read_full(fd, text, sizeof(text) - 1) == -1)
		fatal_usage(
		    "%s takes a key as `jbx-audit key` prints it, or a file that holds it: %s: %s",
		    flag, value, strerror(errno));
	key += strlen(key) - without_bom(span_of(key)).len;
	key += strspn(key, blank);
	key[strcspn(key, blank)] = '\0';
	if (!key_parse(&parsed, key))
		fatal_usage(
		    "%s does not hold a public key as `jbx-audit key` prints it: 44 characters of base64, in ASCII",
		    value);
	return parsed;
}

void
input_set_key(struct input *input, const char *value)
{
	input->whose = IDENTITY_GIVEN;
	input->identity = input_read_key("--key", value);
}

static void
take(struct member *file, const char *name, int fd)
{
	if (file->name != NULL)
		fatal_usage(
		    "name one session, or one log and one attestation; %s is one too many",
		    name);
	*file = (struct member){ xstrdup(name), fd };
}

/* Open a file of a session's directory, without blocking if it is a FIFO. */
static void
open_member(struct member *file, const char *dir, const char *name, bool needed)
{
	autofree char *path = xasprintf("%s/%s", dir, name);
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd != -1)
		take(file, path, fd);
	else if (needed)
		fatal_usage("cannot open %s: %s", path, strerror(errno));
}

/* However it was named, a local session must be of the local identity. */
static void
note_if_local(struct input *input, const char *dir)
{
	struct error error;
	autofree char *state = state_locate(&error);
	autofree char *real = realpath(dir, NULL);
	autofree char *sessions = NULL;

	if (state == NULL || real == NULL)
		return;
	sessions = xasprintf("%s/" SESSIONS_NAME "/", state);
	if (strncmp(real, sessions, strlen(sessions)) == 0 &&
	    session_id_valid(real + strlen(sessions)))
		snprintf(input->session, sizeof(input->session), "%s",
		    real + strlen(sessions));
}

static void
add_directory(struct input *input, const char *dir)
{
	autofree char *attestation = xasprintf("%s/" ATTESTATION_NAME, dir);

	open_member(&input->log, dir, LOG_NAME, true);
	open_member(&input->attestation, dir, ATTESTATION_NAME,
	    access(attestation, F_OK) == 0);
	if (!input->relay_attestation_named)
		open_member(&input->relay_attestation, dir,
		    RELAY_ATTESTATION_NAME, false);
	open_member(&input->contents, dir, CONTENTS_NAME, false);
	note_if_local(input, dir);
}

static bool
starts_with(int fd, const char *magic)
{
	const size_t len = strlen(magic);
	autofree char *start = xmalloc(len);

	return pread(fd, start, len, 0) == (ssize_t)len &&
	    memcmp(start, magic, len) == 0;
}

/* A named relay attestation replaces one found in a session's directory. */
static void
name_relay_attestation(struct input *input, const char *name, int fd)
{
	if (!input->relay_attestation_named) {
		free(input->relay_attestation.name);
		input->relay_attestation.name = NULL;
	}
	take(&input->relay_attestation, name, fd);
	input->relay_attestation_named = true;
}

static void
add_file(struct input *input, const char *name, int fd)
{
	autofree char *copy = xstrdup(name);
	const char *dir = dirname(copy);

	if (starts_with(fd, EXPORT_MAGIC)) {
		take(&input->export, name, fd);
		return;
	}
	if (starts_with(fd, RELAY_ATTESTATION_MAGIC)) {
		name_relay_attestation(input, name, fd);
		return;
	}
	if (starts_with(fd, ATTESTATION_MAGIC)) {
		take(&input->attestation, name, fd);
	} else {
		take(&input->log, name, fd);
		open_member(&input->contents, dir, CONTENTS_NAME, false);
	}
	note_if_local(input, dir);
}

static bool
meets(const struct catalog *catalog, const struct catalog_entry *entry,
    enum need need)
{
	switch (need) {
	case NEED_CHANGES:
		return writes_are_unrecorded(entry->transport, entry->mode) ||
		    (strcmp(entry->mode, "read-only") != 0 &&
			catalog_has_file(catalog, entry, CONTENTS_NAME));
	case NEED_ATTESTATION:
		return catalog_has_file(catalog, entry, ATTESTATION_NAME);
	default:
		return true;
	}
}

/*
 * The id of the latest session that meets the need. If none does, that of the
 * latest, for the command to say what it lacks. The caller frees it.
 */
static char *
choose_session(const struct state *state, enum need need)
{
	autofree char *cwd = getcwd(NULL, 0);
	autocatalog struct catalog catalog = { 0 };
	const struct catalog_entry *entry, *latest = NULL;
	struct error error;

	if (!catalog_open(&catalog, state, cwd, &error))
		fatal_usage("%s", error.text);
	while ((entry = catalog_next(&catalog)) != NULL) {
		if (entry->project[0] == '\0' &&
		    !catalog_has_file(&catalog, entry, LOG_NAME))
			continue;
		if (latest == NULL)
			latest = entry;
		if (meets(&catalog, entry, need))
			break;
	}
	if (latest == NULL)
		fatal_usage("there are no sessions yet in %s", state->path);
	if (entry != NULL && entry != latest)
		log_warn("taking session %s, since no later one %s", entry->id,
		    need == NEED_CHANGES ? "changed anything" : "was accepted");
	return xstrdup(entry != NULL ? entry->id : latest->id);
}

/* With no `id`, the one that suits `need`. */
static void
add_session(struct input *input, const char *id, enum need need)
{
	autofree char *chosen = NULL;
	struct session_dir dir;
	struct state state;
	struct error error;

	if (!state_open(&state, false, &error))
		fatal_usage("%s", error.text);
	chosen = id != NULL ? xstrdup(id) : choose_session(&state, need);
	if (!session_dir_open(&dir, &state, chosen, &error))
		fatal_usage("%s", error.text);
	add_directory(input, dir.path);
	snprintf(input->session, sizeof(input->session), "%s", dir.id);
	session_dir_close(&dir);
	state_close(&state);
}

void
input_add(struct input *input, const char *operand)
{
	struct stat st;
	int fd;

	if (strcmp(operand, "-") == 0) {
		take(&input->log, "standard input", STDIN_FILENO);
	} else if (names_session(operand)) {
		/* An agent can plant a log under that name in the project. */
		add_session(input, operand, NEED_LOG);
	} else if (stat(operand, &st) == 0 && S_ISDIR(st.st_mode)) {
		add_directory(input, operand);
	} else if ((fd = open(operand, O_RDONLY | O_NOCTTY | O_CLOEXEC)) !=
	    -1) {
		add_file(input, operand, fd);
	} else {
		fatal_usage(
		    "cannot open %s: %s; name a file, or a session from `jbx-audit list`",
		    operand, strerror(errno));
	}
}

static void
load_local_identity(struct input *input)
{
	struct state state;
	struct error error;

	if (state_open(&state, false, &error) &&
	    identity_public(&state, false, &input->identity, &error))
		input->whose = IDENTITY_LOCAL;
	else
		fatal_usage("%s; or give the session's public key with --key",
		    error.text);
	state_close(&state);
}

/* A stranger's log is given no way to the user's own. */
static int
open_sessions(const struct input *input)
{
	struct error error;
	autofree char *state = state_locate(&error);
	autofree char *path = NULL;

	if (state == NULL || input->session[0] == '\0')
		return -1;
	path = xasprintf("%s/" SESSIONS_NAME, state);
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void
input_choose(struct input *input, enum need need)
{
	if (input->log.name == NULL && input->attestation.name == NULL &&
	    input->relay_attestation.name == NULL && input->export.name == NULL)
		add_session(input, NULL, need);
}

static void
take_exported(const struct input *input, struct member *file, const char *name)
{
	const struct member *found = export_find(&input->index, name);
	autofree char *label = xasprintf("%s in %s", name, input->export.name);

	if (found == NULL)
		return;
	take(file, label, found->fd);
	*file = (struct member){ file->name, found->fd, true, found->offset,
		found->size };
}

static bool
write_piece(void *fd, struct span piece)
{
	if (!write_all(*(int *)fd, piece.data, piece.len))
		fatal_usage("cannot unpack the contents: %s", strerror(errno));
	return true;
}

/* Saved contents are read as a file of their own, which `scratch` becomes. */
static void
open_export(struct input *input, int scratch)
{
	struct member *contents = &input->contents;
	struct error error;

	if (!export_index_read(&input->index, input->export.fd, &error) ||
	    (export_find(&input->index, LOG_NAME) == NULL &&
		!fail(&error, "it holds no log")))
		fatal_usage(
		    "%s: unreadable: %s", input->export.name, error.text);
	take_exported(input, &input->log, LOG_NAME);
	take_exported(input, &input->attestation, ATTESTATION_NAME);
	if (!input->relay_attestation_named)
		take_exported(
		    input, &input->relay_attestation, RELAY_ATTESTATION_NAME);
	take_exported(input, contents, CONTENTS_NAME);
	if (scratch == -1 || contents->name == NULL)
		return;
	if (contents->size > EXPORTED_CONTENTS_MAX)
		fatal_usage(
		    "%s has over 2 GiB; ask for a copy of the session's directory",
		    contents->name);
	if (!member_read(contents, write_piece, &scratch))
		fatal_usage(
		    "cannot read %s: %s", contents->name, strerror(errno));
	*contents = (struct member){ contents->name, scratch };
}

void
input_confine(struct input *input, enum need need)
{
	const bool exported = input->export.name != NULL;
	int scratch = -1;

	input_choose(input, need);
	if (exported && need == NEED_CHANGES &&
	    (scratch = memfd_create(CONTENTS_NAME, MFD_CLOEXEC)) == -1)
		fatal_usage("cannot unpack the contents: %s", strerror(errno));
	if (input->session[0] != '\0' && input->whose != IDENTITY_GIVEN)
		load_local_identity(input);
	input->sessions = input->reads_other_logs ? open_sessions(input) : -1;
	confine(&(struct confinement){
	    ROLE_AUDIT, &input->sessions, input->sessions != -1 });
	if (exported)
		open_export(input, scratch);
}

bool
note_boxes(void *boxes, const json_t *entry)
{
	if (record_is(entry, "start"))
		*(json_t **)boxes =
		    json_incref(json_object_get(entry, "boxes"));
	return true;
}

struct member
input_box_log(const struct input *input, const char *id)
{
	autofree char *exported = xasprintf(EXPORT_BOX_PREFIX "%s", id);
	autofree char *path = xasprintf("%s/" LOG_NAME, id);
	struct member log = { 0 };

	take_exported(input, &log, exported);
	if (log.name == NULL && session_id_valid(id) &&
	    (log.fd = openat(input->sessions, path,
		 O_RDONLY | O_NONBLOCK | O_CLOEXEC)) != -1)
		log.name = xstrdup(path);
	return log;
}

void
input_box_log_close(struct member *log)
{
	if (log->name != NULL && !log->in_export)
		close(log->fd);
	free(log->name);
}

const struct public_key *
input_identity(const struct input *input)
{
	return input->whose != IDENTITY_UNKNOWN ? &input->identity : NULL;
}

static bool
feed(void *arg, struct span piece)
{
	struct verifier *verifier = arg;
	const size_t len = strlen(EXPORT_MAGIC);

	if (verifier->summary.bytes == 0 && piece.len >= len &&
	    memcmp(piece.data, EXPORT_MAGIC, len) == 0)
		fatal_usage(
		    "an export cannot be read from a pipe; save it to a file");
	return verifier_feed(verifier, piece);
}

enum verdict
input_check(const struct input *input, struct verifier *verifier)
{
	enum verdict verdict;

	if (input->log.name == NULL)
		fatal_usage("%s is an attestation; name its log too",
		    input->attestation.name != NULL ?
			input->attestation.name :
			input->relay_attestation.name);
	verifier->identity = input_identity(input);
	verifier->session = input->session[0] != '\0' ? input->session : NULL;
	if (!member_read(&input->log, feed, verifier))
		fatal_usage(
		    "%s: unreadable: %s", input->log.name, strerror(errno));
	verdict = verifier_finish(verifier);
	if (verifier->failed) {
		fflush(stdout);
		log_warn("%s: %s: %s", input->log.name,
		    verdict == VERDICT_ALTERED ? "altered" : "unreadable",
		    verifier->error.text);
	}
	return verdict;
}

enum verdict
input_read(const struct input *input, struct verifier *verifier)
{
	const enum verdict verdict = input_check(input, verifier);

	if (verifier->failed || verifier->stopped || fflush(stdout) != 0)
		return verdict;
	if (verdict == VERDICT_UNSEALED)
		log_warn(
		    "the log is unsealed: the session is live, or crashed, or the tail was cut");
	if (input->whose == IDENTITY_UNKNOWN)
		log_warn(
		    "identity %s is unchecked, so anyone could have made this log: use --key",
		    key_format(&verifier->summary.certificate.identity).text);
	return verdict;
}
