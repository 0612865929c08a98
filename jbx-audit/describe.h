/* Log entries as text for a person. */
#ifndef JBX_AUDIT_DESCRIBE_H
#define JBX_AUDIT_DESCRIBE_H

#include "common/audit/record.h"

/*
 * Append whole lines, safe for a terminal. An operation or a member from a
 * later release is shown like any other.
 */
void describe_entry(struct buf *out, const json_t *entry);

/* Append a line for each member of an object, after `indent`. */
void describe_members(struct buf *out, json_t *object, const char *indent);

/* Append one line of JSON that is all printable ASCII. */
void describe_json(struct buf *out, const json_t *value);

#endif
