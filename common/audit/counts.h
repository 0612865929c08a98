/* The counts of a session, derived from its log entries alone. */
#ifndef COMMON_AUDIT_COUNTS_H
#define COMMON_AUDIT_COUNTS_H

#include <jansson.h>

#include "common/base/buf.h"
#include "common/base/status.h"
#include "common/protocol/tools.h"

struct counts {
	/* Operations that succeeded. */
	uint64_t reads;
	uint64_t writes;
	uint64_t listings;
	uint64_t searches;
	uint64_t transfer; /* their sizeBytes together */

	uint64_t blocked; /* refused */
	uint64_t failed;  /* allowed, but did not work */
};

/* Count an operation as it is logged, or as it is read back. */
void counts_add_operation(struct counts *counts, enum operation operation,
    enum status status, uint64_t size);
void counts_add_entry(struct counts *counts, const json_t *entry);

/* Append the "counts" member of a seal. */
void counts_record(struct buf *record, const struct counts *counts);

#endif
