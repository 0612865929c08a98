/*
 * The members of a log entry, as jbx-audit.log(5) specifies them: adding them
 * to an entry being written, and getting them from one that was read.
 */
#ifndef COMMON_AUDIT_RECORD_H
#define COMMON_AUDIT_RECORD_H

#include <jansson.h>

#include "common/base/strmap.h"
#include "common/protocol/change.h"

/* Each appends `,"name":value`. Numbers stop at 2^53 - 1, as JSON's do. */
void record_bool(struct buf *record, const char *name, bool value);
void record_number(struct buf *record, const char *name, uint64_t value);
void record_null(struct buf *record, const char *name);
void record_score(struct buf *record, const char *name, uint8_t score);
void record_digest(
    struct buf *record, const char *name, const struct digest *digest);

/* Any bytes: those that are not UTF-8 come back whole from the getters. */
void record_string(struct buf *record, const char *name, const char *value);
void record_span(struct buf *record, const char *name, struct span value);
void record_strings(
    struct buf *record, const char *name, const struct strlist *values);

/* Bytes that are never text, such as a key. */
void record_base64(struct buf *record, const char *name, struct span value);

/* An object whose members were recorded in `members`. */
void record_object(
    struct buf *record, const char *name, const struct buf *members);

/* The "walls" member, from bits of enum wall. */
void record_walls(struct buf *record, uint32_t walls);

/* The "changes" member. */
void record_changes(struct buf *record, const struct changes *changes);

/* NULL if absent, or if it holds a NUL. The caller frees it. */
char *record_get_string(const json_t *entry, const char *name);

/* A member that is always plain text, borrowed from the entry; else "". */
const char *record_get_word(const json_t *entry, const char *name);
bool record_is(const json_t *entry, const char *operation);

/* 0 if absent. */
uint64_t record_get_number(const json_t *entry, const char *name);

/* Append the bytes of a value that record_span() wrote, if it is one. */
must_check bool record_decode(const json_t *value, struct buf *out);

/* Has it few enough values? Each takes far more memory parsed than written. */
bool record_is_bounded(struct span line);

/* Parse a line. NULL unless it is a bounded object. The caller releases it. */
json_t *record_parse(struct span line);

#define autojson __attribute__((cleanup(record_release)))
void record_release(json_t **entry);

/* These append, and fail if the member is there but malformed. */
must_check bool record_get_strings(
    const json_t *entry, const char *name, struct strlist *values);
must_check bool record_get_changes(
    const json_t *entry, struct changes *changes);

#endif
