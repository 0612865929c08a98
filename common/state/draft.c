#include "common/state/draft.h"

#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/directory.h"
#include "common/base/timestamp.h"

#define RECORD_FORMAT "jailbox draft "
#define RECORD_VERSION RECORD_FORMAT "1"
#define RECORD_MAX MIB(256)
#define PREFIX_MIN 4

/* A box that was killed holds the lock until its last process has gone. */
#define LOCK_TRIES 50
#define LOCK_PAUSE_MS 10

enum field_type {
	FIELD_STRING,
	FIELD_TIME,
	FIELD_LIST,
	FIELD_SET /* a list that is sorted when it is read */
};

/* After its version, a record is a series of "KEY=VALUE", each with a NUL. */
static const struct field {
	const char *key;
	enum field_type type;
	size_t offset;
} fields[] = {
	{ "project=", FIELD_STRING, offsetof(struct draft, project) },
	{ "git=", FIELD_STRING, offsetof(struct draft, git) },
	{ "agent=", FIELD_STRING, offsetof(struct draft, agent) },
	{ "made=", FIELD_TIME, offsetof(struct draft, made) },
	{ "used=", FIELD_TIME, offsetof(struct draft, used) },
	{ "exclude=", FIELD_LIST, offsetof(struct draft, exclude) },
	{ "allow=", FIELD_LIST, offsetof(struct draft, allow) },
	{ "runs=", FIELD_LIST, offsetof(struct draft, runs) },
	{ "session=", FIELD_LIST, offsetof(struct draft, sessions) },
	{ "masked=", FIELD_SET, offsetof(struct draft, masked) },
	{ "stand-in=", FIELD_SET, offsetof(struct draft, stand_ins) },
};

/* The last entry, by which a record that was cut short is known. */
#define RECORD_END "end"

void
draft_close(struct draft *draft)
{
	if (draft->path != NULL)
		close(draft->fd);
	free(draft->path);
	free(draft->project);
	free(draft->git);
	free(draft->agent);
	strlist_free(&draft->exclude);
	strlist_free(&draft->allow);
	strlist_free(&draft->runs);
	strlist_free(&draft->sessions);
	strlist_free(&draft->masked);
	strlist_free(&draft->stand_ins);
	*draft = (struct draft){ .fd = -1 };
}

static void
put_entry(struct buf *out, const char *key, const char *value)
{
	buf_add_str(out, key);
	buf_add(out, value, strlen(value) + 1);
}

static void
put_field(struct buf *out, const struct field *field, const void *member)
{
	const struct strlist *list = member;
	const char *const *string = member;
	const uint64_t *time = member;

	if (field->type == FIELD_TIME)
		put_entry(out, field->key, timestamp_format(*time).text);
	else if (field->type != FIELD_STRING)
		for (size_t i = 0; i < list->count; i++)
			put_entry(out, field->key, list->items[i]);
	else if (*string != NULL)
		put_entry(out, field->key, *string);
}

bool
draft_save(const struct draft *draft, struct error *error)
{
	autobuf struct buf out = { 0 };

	put_entry(&out, RECORD_VERSION, "");
	for (size_t i = 0; i < nitems(fields); i++)
		put_field(
		    &out, &fields[i], (const char *)draft + fields[i].offset);
	put_entry(&out, RECORD_END, "");
	errno = EFBIG;
	return (out.len <= RECORD_MAX &&
		   state_write_file(draft->fd, DRAFT_RECORD, buf_span(&out))) ||
	    fail(error, "cannot write %s/" DRAFT_RECORD ": %s", draft->path,
		strerror(errno));
}

static bool
take_entry(struct draft *draft, const char *entry)
{
	for (size_t i = 0; i < nitems(fields); i++) {
		const size_t len = strlen(fields[i].key);
		void *member = (char *)draft + fields[i].offset;
		char **string = member;

		if (strncmp(entry, fields[i].key, len) != 0)
			continue;
		if (fields[i].type == FIELD_TIME)
			return timestamp_parse(entry + len, member);
		if (fields[i].type != FIELD_STRING)
			strlist_add(member, entry + len);
		else if (*string == NULL)
			*string = xstrdup(entry + len);
		else
			return false;
		return true;
	}
	return false;
}

/* `text` has a NUL after its `len` bytes. */
static bool
take_record(struct draft *draft, const char *text, size_t len)
{
	const char *end = text + len;

	if (strcmp(text, RECORD_VERSION) != 0)
		return false;
	do
		text += strlen(text) + 1;
	while (text < end && take_entry(draft, text));
	for (size_t i = 0; i < nitems(fields); i++)
		if (fields[i].type == FIELD_SET)
			strlist_sort(
			    (void *)((char *)draft + fields[i].offset));
	for (size_t i = 0; i < draft->sessions.count; i++)
		if (!session_id_valid(draft->sessions.items[i]))
			return false;
	return end - text == sizeof(RECORD_END) &&
	    strcmp(text, RECORD_END) == 0 && draft->project != NULL &&
	    draft->project[0] == '/';
}

bool
draft_load(struct draft *draft, struct error *error)
{
	autoclose const int fd = openat(draft->fd, DRAFT_RECORD,
	    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	autobuf struct buf record = { 0 };
	const char *text;
	struct stat st;

	if (fd == -1 || fstat(fd, &st) == -1 ||
	    !buf_read(&record, fd, MIN((size_t)st.st_size, RECORD_MAX)))
		return fail(error, "cannot read %s/" DRAFT_RECORD ": %s",
		    draft->path, strerror(errno));
	text = buf_cstr(&record);
	if (take_record(draft, text, record.len))
		return true;
	if (strncmp(text, RECORD_FORMAT, strlen(RECORD_FORMAT)) == 0 &&
	    strtol(text + strlen(RECORD_FORMAT), NULL, 10) > 1)
		return fail(error,
		    "draft %s was made by a newer Jailbox; upgrade this one",
		    draft->id);
	return fail(error,
	    "the record of draft %s is damaged; its files are in "
	    "%s/" DRAFT_UPPER ", and `jailbox draft drop %s` removes them",
	    draft->id, draft->path, draft->id);
}

static bool
is_id_prefix(const char *text, size_t shortest)
{
	const size_t len = strspn(text, "0123456789abcdef");

	return text[0] >= 'a' && text[len] == '\0' && len >= shortest &&
	    len <= DRAFT_ID_LEN;
}

static bool
has_record(int drafts, const char *id)
{
	autofree char *record = xasprintf("%s/" DRAFT_RECORD, id);
	struct stat st;

	return fstatat(drafts, record, &st, AT_SYMLINK_NOFOLLOW) == 0 ||
	    (errno != ENOENT && errno != ENOTDIR);
}

bool
draft_ids(const struct state *state, struct strlist *ids, struct error *error)
{
	autoclose const int drafts =
	    openat(state->fd, DRAFTS_NAME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct strlist names = { 0 };
	const bool listed = (drafts != -1 && list_names(drafts, ".", &names)) ||
	    errno == ENOENT ||
	    fail(error, "cannot list %s/" DRAFTS_NAME ": %s", state->path,
		strerror(errno));

	for (size_t i = 0; i < names.count; i++)
		if (is_id_prefix(names.items[i], DRAFT_ID_LEN) &&
		    has_record(drafts, names.items[i]))
			strlist_add(ids, names.items[i]);
	strlist_free(&names);
	return listed;
}

/* Count the drafts whose id starts with `prefix`, and copy the id of one. */
static bool
complete_id(const struct state *state, const char *prefix, char *id,
    size_t *matches, struct error *error)
{
	struct strlist ids = { 0 };
	const bool listed = draft_ids(state, &ids, error);

	*matches = 0;
	for (size_t i = 0; i < ids.count && prefix[0] != '\0'; i++) {
		if (strncmp(ids.items[i], prefix, strlen(prefix)) == 0) {
			memcpy(id, ids.items[i], DRAFT_ID_LEN + 1);
			++*matches;
		}
	}
	strlist_free(&ids);
	return listed;
}

bool
names_draft(const struct state *state, const char *operand)
{
	char id[DRAFT_ID_LEN + 1];
	struct error error;
	size_t matches;

	return is_id_prefix(operand, DRAFT_ID_LEN) ||
	    (is_id_prefix(operand, PREFIX_MIN) &&
		complete_id(state, operand, id, &matches, &error) &&
		matches > 0);
}

/* Open the directory that draft->id names. Sets errno. */
static bool
open_draft(struct draft *draft, const struct state *state)
{
	autofree char *name = xasprintf(DRAFTS_NAME "/%s", draft->id);

	if ((draft->fd = open_directory(state->fd, name)) != -1)
		draft->path = xasprintf("%s/%s", state->path, name);
	return draft->fd != -1;
}

bool
draft_open(struct draft *draft, const struct state *state, const char *id,
    struct error *error)
{
	size_t matches;

	*draft = (struct draft){ .fd = -1 };
	if (!complete_id(state, id, draft->id, &matches, error))
		return false;
	if (matches == 0)
		return fail(error,
		    "there is no draft %.80s; `jailbox draft list` shows them",
		    id);
	if (matches > 1)
		return fail(error,
		    "%zu drafts start with %s; `jailbox draft list` shows their ids",
		    matches, id);
	return open_draft(draft, state) ||
	    fail(error, "cannot open draft %s: %s", draft->id, strerror(errno));
}

static bool
matches_query(const struct draft *draft, const struct draft_query *query)
{
	const size_t len = strlen(draft->project);

	return strncmp(query->dir, draft->project, len) == 0 &&
	    (query->dir[len] == '\0' ||
		(query->within && query->dir[len] == '/')) &&
	    (query->agent == NULL ||
		(draft->agent != NULL &&
		    strcmp(draft->agent, query->agent) == 0)) &&
	    !(query->idle && draft_is_locked(draft));
}

char *
draft_latest(const struct state *state, const struct draft_query *query)
{
	struct strlist ids = { 0 };
	const char *best = NULL;
	size_t best_len = 0;
	uint64_t best_used = 0;
	struct error error;
	const bool listed = draft_ids(state, &ids, &error);
	char *id;

	for (size_t i = 0; listed && i < ids.count; i++) {
		autodraft struct draft draft = { 0 };
		size_t len;

		memcpy(draft.id, ids.items[i], sizeof(draft.id));
		if (!open_draft(&draft, state) || !draft_load(&draft, &error) ||
		    !matches_query(&draft, query))
			continue;
		len = strlen(draft.project);
		if (len > best_len ||
		    (len == best_len && draft.used > best_used)) {
			best = ids.items[i];
			best_len = len;
			best_used = draft.used;
		}
	}
	id = best != NULL ? xstrdup(best) : NULL;
	strlist_free(&ids);
	return id;
}

bool
draft_lock(const struct draft *draft, struct error *error)
{
	for (int tries = 1; flock(draft->fd, LOCK_EX | LOCK_NB) == -1;
	     tries++) {
		if (errno != EWOULDBLOCK)
			return fail(error, "cannot lock %s: %s", draft->path,
			    strerror(errno));
		if (tries == LOCK_TRIES)
			return fail(error,
			    "draft %s is in use, by a running box or a review; end that first",
			    draft->id);
		poll(NULL, 0, LOCK_PAUSE_MS);
	}
	return has_record(draft->fd, ".") ||
	    fail(error, "draft %s has just been removed", draft->id);
}

bool
draft_is_locked(const struct draft *draft)
{
	autoclose const int fd = open_directory(draft->fd, ".");

	return fd == -1 || flock(fd, LOCK_SH | LOCK_NB) == -1;
}

bool
draft_remove(const struct draft *draft, struct error *error)
{
	autofree char *name = xasprintf("../%s", draft->id);

	/* A record that came back after a crash would describe half a draft. */
	if (unlinkat(draft->fd, DRAFT_RECORD, 0) == 0)
		fsync(draft->fd);
	return (empty_directory(draft->fd) &&
		   unlinkat(draft->fd, name, AT_REMOVEDIR) == 0) ||
	    fail(error, "cannot remove %s: %s", draft->path, strerror(errno));
}

static void
remove_remains(const struct state *state, int drafts)
{
	struct strlist names = { 0 };
	const bool listed = list_names(drafts, ".", &names);

	for (size_t i = 0; listed && i < names.count; i++) {
		autodraft struct draft draft = { 0 };
		maybe_unused bool removed;
		struct error error;

		if (!is_id_prefix(names.items[i], DRAFT_ID_LEN) ||
		    has_record(drafts, names.items[i]))
			continue;
		memcpy(draft.id, names.items[i], sizeof(draft.id));
		removed = open_draft(&draft, state) &&
		    flock(draft.fd, LOCK_EX | LOCK_NB) == 0 &&
		    !has_record(draft.fd, ".") && draft_remove(&draft, &error);
	}
	strlist_free(&names);
}

/* The box's user, who may be another, has to pass through to the layers. */
static bool
make_directory(struct draft *draft, const struct state *state, int drafts)
{
	int made;

	do {
		snprintf(draft->id, sizeof(draft->id), "%c%07x",
		    'a' + (int)randombytes_uniform(6),
		    randombytes_uniform(1 << 28) & 0xfffffff);
		made = mkdirat(drafts, draft->id, 0700);
	} while (made == -1 && errno == EEXIST);
	return made == 0 && open_draft(draft, state) &&
	    fchmod(draft->fd, 0711) == 0 && flock(draft->fd, LOCK_EX) == 0;
}

bool
draft_create(struct draft *draft, const struct state *state,
    const char *project, struct error *error)
{
	autoclose const int drafts = state_subdirectory(state, DRAFTS_NAME);

	*draft = (struct draft){ .fd = -1, .made = timestamp_now() };
	draft->used = draft->made;
	draft->project = xstrdup(project);

	/* This lock keeps a new directory from being taken for remains. */
	if (drafts != -1 && flock(drafts, LOCK_EX) == 0) {
		remove_remains(state, drafts);
		if (make_directory(draft, state, drafts) && fsync(drafts) == 0)
			return true;
	}
	return fail(error,
	    "cannot make a draft in %s: %s; make room there, or set XDG_STATE_HOME",
	    state->path, strerror(errno));
}

bool
draft_has_git_state(const struct draft *draft, const char *name)
{
	autoclose const int dir = open_directory(draft->fd,
	    draft->git != NULL ? DRAFT_GIT DRAFT_UPPER : DRAFT_UPPER "/.git");
	struct stat st;

	if (dir == -1)
		return errno == EACCES;
	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) ==
	    0 ||
	    errno == EACCES;
}

bool
draft_masks(const struct draft *draft, const char *path)
{
	autofree char *copy = xstrdup(path);

	for (char *end = copy + strlen(copy); end != NULL;
	     end = strrchr(copy, '/')) {
		*end = '\0';
		if (strlist_find_start(
			&draft->masked, SPAN(copy, strlen(copy) + 1)))
			return true;
	}
	return false;
}

bool
draft_masks_below(const struct draft *draft, const char *dir)
{
	autofree char *start = xasprintf("%s/", dir);

	return strlist_find_start(&draft->masked, span_of(start)) != NULL;
}

const char *
draft_stand_in(const struct draft *draft, const struct digest *hash)
{
	autofree char *start = xasprintf("%s ", digest_format(hash).text);
	const char *item =
	    strlist_find_start(&draft->stand_ins, span_of(start));

	return item != NULL ? item + strlen(start) : NULL;
}
