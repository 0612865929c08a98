#include "jbx-relayd/controller/database.h"

#include <sodium.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/jsonw.h"
#include "common/base/log.h"
#include "common/base/timestamp.h"

#define APPLICATION_ID 0x4a425852 /* "JBXR" */
#define SCHEMA_VERSION 1
#define BUSY_MS 10000 /* for an operator's sqlite3(1) to finish */

/* Rows are found by this much of a hash, so index timing leaks no more. */
#define SELECTOR_BYTES 8

#define QUOTE(x) #x
#define TEXT(x) QUOTE(x)

/* clang-format off */
static const char schema[] =
    "BEGIN;"
    "CREATE TABLE sessions ("
    " serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL,"
    " job TEXT NOT NULL, status TEXT NOT NULL, paused INTEGER,"
    " supervised INTEGER, may_read INTEGER, may_write INTEGER,"
    " created INTEGER, started INTEGER, ended INTEGER, epoch INTEGER,"
    " reads INTEGER, writes INTEGER, listings INTEGER, searches INTEGER,"
    " transfer INTEGER, blocked INTEGER, failed INTEGER,"
    " session_key BLOB, directory_hash BLOB, log_hash BLOB,"
    " attestation TEXT);"
    "CREATE INDEX sessions_by_job ON sessions (job);"
    "CREATE TABLE secrets ("
    " session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,"
    " kind INTEGER, issued INTEGER, epoch INTEGER,"
    " selector BLOB NOT NULL, hash BLOB NOT NULL);"
    "CREATE INDEX secrets_by_selector ON secrets (selector);"
    "CREATE INDEX secrets_by_session ON secrets (session);"
    "CREATE TABLE operations ("
    " session INTEGER REFERENCES sessions ON DELETE CASCADE, call TEXT,"
    " time INTEGER, operation TEXT, outcome TEXT, tool TEXT, path TEXT,"
    " size INTEGER, hash TEXT,"
    " PRIMARY KEY (session, call, outcome, operation, path, hash))"
    " WITHOUT ROWID;"
    "CREATE TABLE exclusions ("
    " session INTEGER REFERENCES sessions ON DELETE CASCADE, path TEXT,"
    " lifted INTEGER, PRIMARY KEY (session, path)) WITHOUT ROWID;"
    "PRAGMA application_id = " TEXT(APPLICATION_ID) ";"
    "PRAGMA user_version = " TEXT(SCHEMA_VERSION) ";"
    "COMMIT;";

/* In the order of move_session(). */
#define CHANGING \
    "status, paused, supervised, may_read, may_write, created, started," \
    " ended, epoch, reads, writes, listings, searches, transfer, blocked," \
    " failed, session_key, directory_hash, log_hash"
#define CHANGING_VALUES "?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?"
#define SELECT_SESSION "SELECT " CHANGING ", serial, id, job FROM sessions"

enum query {
	Q_BEGIN, Q_COMMIT, Q_INSERT, Q_UPDATE, Q_NEXT_OPEN, Q_LATEST,
	Q_SET_ATTESTATION, Q_GET_ATTESTATION, Q_ADD_SECRET, Q_FIND_SECRET,
	Q_SPEND_SECRET, Q_TRIM_TOKENS, Q_ADD_OPERATION, Q_ADD_EXCLUSION,
	Q_SET_EXCLUSION, Q_GET_EXCLUSIONS, Q_COUNT
};

static const char *const queries[Q_COUNT] = {
	[Q_BEGIN] = "BEGIN IMMEDIATE",
	[Q_COMMIT] = "COMMIT",
	[Q_INSERT] = "INSERT INTO sessions (" CHANGING ", id, job)"
	    " VALUES (" CHANGING_VALUES ",?,?)",
	[Q_UPDATE] = "UPDATE sessions SET (" CHANGING ")"
	    " = (" CHANGING_VALUES ") WHERE serial = ?",
	[Q_NEXT_OPEN] = SELECT_SESSION
	    " WHERE serial > ? AND ended = 0 ORDER BY serial LIMIT 1",
	[Q_LATEST] = SELECT_SESSION
	    " WHERE job = ? ORDER BY serial DESC LIMIT 1",
	[Q_SET_ATTESTATION] =
	    "UPDATE sessions SET attestation = ? WHERE serial = ?",
	[Q_GET_ATTESTATION] = "SELECT attestation FROM sessions WHERE serial = ?",
	[Q_ADD_SECRET] = "INSERT INTO secrets VALUES (?,?,?,0,?,?)",
	[Q_FIND_SECRET] = "SELECT hash, rowid, session, kind, issued, epoch"
	    " FROM secrets WHERE selector = ?",
	[Q_SPEND_SECRET] = "UPDATE secrets SET epoch = ? WHERE rowid = ?",
	[Q_TRIM_TOKENS] = "DELETE FROM secrets WHERE rowid IN (SELECT rowid"
	    " FROM secrets WHERE session = ?1 AND kind = ?2 AND (epoch = 0 OR"
	    " epoch < (SELECT epoch FROM sessions WHERE serial = ?1))"
	    " ORDER BY rowid DESC LIMIT -1 OFFSET ?3)",
	[Q_ADD_OPERATION] =
	    "INSERT OR IGNORE INTO operations VALUES (?,?,?,?,?,?,?,?,?)",
	[Q_ADD_EXCLUSION] = "INSERT OR IGNORE INTO exclusions VALUES (?,?,?)",
	[Q_SET_EXCLUSION] = "UPDATE exclusions SET lifted = ?3"
	    " WHERE session = ?1 AND path = ?2 AND lifted != ?3",
	[Q_GET_EXCLUSIONS] = "SELECT path FROM exclusions"
	    " WHERE session = ? AND NOT lifted ORDER BY path",
};
/* clang-format on */

struct database {
	sqlite3 *handle;
	sqlite3_stmt *statements[Q_COUNT];
};

/* A statement in use, and its next parameter or column. */
struct sql {
	sqlite3_stmt *statement;
	int parameter;
	int column;
	bool reading;
};

#define autosql __attribute__((cleanup(sql_end)))

static void
sql_end(const struct sql *sql)
{
	sqlite3_reset(sql->statement);
}

static struct sql
sql_begin(const struct database *db, enum query query)
{
	return (struct sql){ .statement = db->statements[query] };
}

/* Returns true if there is a row to read. */
static bool
sql_step(struct sql *sql)
{
	const int result = sqlite3_step(sql->statement);

	if (result != SQLITE_ROW && result != SQLITE_DONE)
		fatal(
		    "cannot use " DATABASE_NAME
		    ": %s; check the state directory's disk, then start again",
		    sqlite3_errmsg(sqlite3_db_handle(sql->statement)));
	sql->reading = true;
	sql->column = 0;
	return result == SQLITE_ROW;
}

/* Run a statement that writes. Returns true if it changed a row. */
static bool
sql_change(const struct database *db, struct sql *sql)
{
	if (sqlite3_get_autocommit(db->handle)) {
		autosql struct sql begin = sql_begin(db, Q_BEGIN);

		sql_step(&begin);
	}
	sql_step(sql);
	return sqlite3_changes(db->handle) > 0;
}

/* What is put is borrowed until the statement has run. */
static void
put_number(struct sql *sql, uint64_t number)
{
	sqlite3_bind_int64(
	    sql->statement, ++sql->parameter, (sqlite3_int64)number);
}

static void
put_text(struct sql *sql, struct span text)
{
	sqlite3_bind_text(sql->statement, ++sql->parameter,
	    (const char *)text.data, (int)text.len, SQLITE_STATIC);
}

static void
put_blob(struct sql *sql, struct span blob)
{
	sqlite3_bind_blob(sql->statement, ++sql->parameter, blob.data,
	    (int)blob.len, SQLITE_STATIC);
}

static uint64_t
get_number(struct sql *sql)
{
	return (uint64_t)sqlite3_column_int64(sql->statement, sql->column++);
}

static struct span
get_bytes(struct sql *sql)
{
	const void *data = sqlite3_column_blob(sql->statement, sql->column);
	const int len = sqlite3_column_bytes(sql->statement, sql->column++);

	return data != NULL ? SPAN(data, (size_t)len) : span_of("");
}

static void
get_string(struct sql *sql, char *string, size_t size)
{
	const struct span text = get_bytes(sql);

	snprintf(string, size, "%.*s", (int)text.len, (const char *)text.data);
}

/* The move functions put a value, or get it once there is a row. */
static uint64_t
move_number(struct sql *sql, uint64_t number)
{
	if (sql->reading)
		return get_number(sql);
	put_number(sql, number);
	return number;
}

static void
move_blob(struct sql *sql, uint8_t *bytes, size_t size)
{
	struct span blob;

	if (!sql->reading)
		put_blob(sql, SPAN(bytes, size));
	else if ((blob = get_bytes(sql)).len == size)
		memcpy(bytes, blob.data, size);
}

static enum session_status
move_status(struct sql *sql, enum session_status status)
{
	struct span name;

	if (!sql->reading) {
		put_text(sql, span_of(session_status_name(status)));
		return status;
	}
	name = get_bytes(sql);
	for (status = 0; status < STATUS_ABORTED; status++)
		if (span_equal(name, span_of(session_status_name(status))))
			break;
	return status;
}

static void
move_session(struct sql *sql, struct session_row *row)
{
	struct relay_attestation_claims *claims = &row->claims;
	struct counts *counts = &row->counts;
	bool *const flags[] = { &row->paused, &row->supervised, &row->may_read,
		&row->may_write };
	uint64_t *const times[] = { &row->created, &row->started, &row->ended };
	uint64_t *const columns[] = { &counts->reads, &counts->writes,
		&counts->listings, &counts->searches, &counts->transfer,
		&counts->blocked, &counts->failed };

	row->status = move_status(sql, row->status);
	for (size_t i = 0; i < nitems(flags); i++)
		*flags[i] = move_number(sql, *flags[i]) != 0;
	for (size_t i = 0; i < nitems(times); i++)
		*times[i] = move_number(sql, *times[i]);
	row->epoch = (uint32_t)move_number(sql, row->epoch);
	for (size_t i = 0; i < nitems(columns); i++)
		*columns[i] = move_number(sql, *columns[i]);
	move_blob(sql, claims->session_key.bytes, sizeof(struct public_key));
	move_blob(sql, claims->directory_hash.bytes, sizeof(struct digest));
	move_blob(sql, claims->log_hash.bytes, sizeof(struct digest));
}

static bool
ask_number(sqlite3 *handle, const char *text, int *number)
{
	sqlite3_stmt *statement = NULL;
	const bool answered = sqlite3_prepare_v2(handle, text, -1, &statement,
				  NULL) == SQLITE_OK &&
	    sqlite3_step(statement) == SQLITE_ROW;

	if (answered)
		*number = sqlite3_column_int(statement, 0);
	sqlite3_finalize(statement);
	return answered;
}

static bool
run(sqlite3 *handle, const char *text)
{
	return sqlite3_exec(handle, text, NULL, NULL, NULL) == SQLITE_OK;
}

static bool
unusable(const struct database *db, struct error *error)
{
	return fail(error,
	    "cannot open " DATABASE_NAME
	    ": %s; restore it, or move it away to start with no sessions",
	    sqlite3_errmsg(db->handle));
}

static bool
prepare(struct database *db, const char *path, struct error *error)
{
	int tables, id, version;

	if (sqlite3_open_v2(path, &db->handle,
		SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE |
		    SQLITE_OPEN_NOMUTEX,
		NULL) != SQLITE_OK ||
	    sqlite3_busy_timeout(db->handle, BUSY_MS) != SQLITE_OK ||
	    !ask_number(
		db->handle, "SELECT count(*) FROM sqlite_master", &tables) ||
	    (tables == 0 && !run(db->handle, schema)) ||
	    !ask_number(db->handle, "PRAGMA application_id", &id) ||
	    !ask_number(db->handle, "PRAGMA user_version", &version))
		return unusable(db, error);
	if (id != APPLICATION_ID || version != SCHEMA_VERSION)
		return fail(error,
		    DATABASE_NAME
		    " is not a relay's database of version %d; use the jbx-relayd that wrote it, or move it away",
		    SCHEMA_VERSION);
	if (!run(db->handle,
		"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
		"PRAGMA temp_store = MEMORY; PRAGMA cache_size = -12288"))
		return unusable(db, error);
	for (enum query query = 0; query < Q_COUNT; query++)
		if (sqlite3_prepare_v2(db->handle, queries[query], -1,
			&db->statements[query], NULL) != SQLITE_OK)
			return unusable(db, error);
	return true;
}

static void
release(struct database *db)
{
	for (enum query query = 0; query < Q_COUNT; query++)
		sqlite3_finalize(db->statements[query]);
	sqlite3_close(db->handle);
	free(db);
}

struct database *
database_open(const char *path, struct error *error)
{
	struct database *db = xcalloc(1, sizeof(*db));

	if (prepare(db, path, error))
		return db;
	release(db);
	return NULL;
}

void
database_commit(struct database *db)
{
	autosql struct sql sql = sql_begin(db, Q_COMMIT);

	if (!sqlite3_get_autocommit(db->handle))
		sql_step(&sql);
}

void
database_close(struct database *db)
{
	database_commit(db);
	release(db);
}

void
database_save(struct database *db, struct session_row *row)
{
	const bool fresh = row->serial == 0;
	autosql struct sql sql = sql_begin(db, fresh ? Q_INSERT : Q_UPDATE);

	move_session(&sql, row);
	if (fresh) {
		put_text(&sql, span_of(row->id));
		put_text(&sql, span_of(row->job));
	} else {
		put_number(&sql, row->serial);
	}
	sql_change(db, &sql);
	if (fresh)
		row->serial = (uint64_t)sqlite3_last_insert_rowid(db->handle);
}

static bool
get_session(struct sql *sql, struct session_row *row)
{
	if (!sql_step(sql))
		return false;
	*row = (struct session_row){ 0 };
	move_session(sql, row);
	row->serial = get_number(sql);
	get_string(sql, row->id, sizeof(row->id));
	get_string(sql, row->job, sizeof(row->job));
	return true;
}

bool
database_next_open(struct database *db, struct session_row *row)
{
	autosql struct sql sql = sql_begin(db, Q_NEXT_OPEN);

	put_number(&sql, row->serial);
	return get_session(&sql, row);
}

bool
database_latest(struct database *db, const char *job, struct session_row *row)
{
	autosql struct sql sql = sql_begin(db, Q_LATEST);

	put_text(&sql, span_of(job));
	return get_session(&sql, row);
}

void
database_set_attestation(
    struct database *db, uint64_t session, struct span line)
{
	autosql struct sql sql = sql_begin(db, Q_SET_ATTESTATION);

	put_text(&sql, line);
	put_number(&sql, session);
	sql_change(db, &sql);
}

void
database_get_attestation(struct database *db, uint64_t session, struct buf *out)
{
	autosql struct sql sql = sql_begin(db, Q_GET_ATTESTATION);

	put_number(&sql, session);
	if (sql_step(&sql))
		buf_add_span(out, get_bytes(&sql));
}

void
database_add_secret(struct database *db, uint64_t session,
    enum secret_kind kind, struct span secret)
{
	const struct digest hash = digest_of(secret);
	autosql struct sql sql = sql_begin(db, Q_ADD_SECRET);

	put_number(&sql, session);
	put_number(&sql, kind);
	put_number(&sql, timestamp_now());
	put_blob(&sql, SPAN(hash.bytes, SELECTOR_BYTES));
	put_blob(&sql, digest_span(&hash));
	sql_change(db, &sql);
}

bool
database_find_secret(
    struct database *db, struct span secret, struct secret_row *row)
{
	const struct digest hash = digest_of(secret);
	autosql struct sql sql = sql_begin(db, Q_FIND_SECRET);

	put_blob(&sql, SPAN(hash.bytes, SELECTOR_BYTES));
	while (sql_step(&sql)) {
		const struct span stored = get_bytes(&sql);

		if (stored.len != sizeof(hash.bytes) ||
		    sodium_memcmp(stored.data, hash.bytes, stored.len) != 0)
			continue;
		row->rowid = get_number(&sql);
		row->session = get_number(&sql);
		row->kind = (enum secret_kind)get_number(&sql);
		row->issued = get_number(&sql);
		row->epoch = (uint32_t)get_number(&sql);
		return true;
	}
	return false;
}

void
database_spend_secret(struct database *db, const struct secret_row *row)
{
	autosql struct sql sql = sql_begin(db, Q_SPEND_SECRET);

	put_number(&sql, row->epoch);
	put_number(&sql, row->rowid);
	sql_change(db, &sql);
}

void
database_trim_tokens(struct database *db, uint64_t session, size_t keep)
{
	autosql struct sql sql = sql_begin(db, Q_TRIM_TOKENS);

	put_number(&sql, session);
	put_number(&sql, SECRET_CONNECT);
	put_number(&sql, keep);
	sql_change(db, &sql);
}

bool
database_add_operation(struct database *db, const struct operation_row *row)
{
	static const char *const outcomes[OUTCOME_COUNT] = {
		[OUTCOME_OK] = "ok",
		[OUTCOME_FAILED] = "failed",
		[OUTCOME_BLOCKED] = "blocked",
		[OUTCOME_REFUSED] = "refused",
	};
	autosql struct sql sql = sql_begin(db, Q_ADD_OPERATION);

	put_number(&sql, row->session);
	put_text(&sql, span_of(row->call));
	put_number(&sql, timestamp_now());
	put_text(&sql, span_of(operation_name(row->operation)));
	put_text(&sql, span_of(outcomes[row->outcome]));
	put_text(&sql, span_of(tools[row->tool].name));
	put_text(&sql, span_of(row->path));
	put_number(&sql, row->size);
	put_text(&sql, span_of(row->hash));
	return sql_change(db, &sql);
}

bool
database_set_exclusion(struct database *db, uint64_t session, const char *path,
    bool lifted, bool known)
{
	autosql struct sql sql =
	    sql_begin(db, known ? Q_SET_EXCLUSION : Q_ADD_EXCLUSION);

	put_number(&sql, session);
	put_text(&sql, span_of(path));
	put_number(&sql, lifted);
	return sql_change(db, &sql);
}

void
database_get_exclusions(
    struct database *db, uint64_t session, struct buf *out, size_t max)
{
	autosql struct sql sql = sql_begin(db, Q_GET_EXCLUSIONS);
	const size_t start = out->len;

	put_number(&sql, session);
	buf_add_str(out, "[");
	while (sql_step(&sql)) {
		const size_t before = out->len;

		buf_add_str(out, before > start + 1 ? "," : "");
		jsonw_string(out, get_bytes(&sql));
		if (out->len - start >= max) {
			out->len = before;
			break;
		}
	}
	buf_add_str(out, "]");
}
