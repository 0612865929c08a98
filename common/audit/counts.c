#include "common/audit/counts.h"

#include <string.h>

#include "common/audit/record.h"

static void
count_success(struct counts *counts, enum operation operation, uint64_t count,
    uint64_t size)
{
	uint64_t *const members[] = {
		[OP_READ] = &counts->reads,
		[OP_WRITE] = &counts->writes,
		[OP_LIST] = &counts->listings,
		[OP_SEARCH] = &counts->searches,
	};

	*members[operation] += count;
	counts->transfer += size;
}

void
counts_add_operation(struct counts *counts, enum operation operation,
    enum status status, uint64_t size)
{
	if (status == ST_OK)
		count_success(counts, operation, 1, size);
	else if (status_is_refusal(status))
		counts->blocked++;
	else
		counts->failed++;
}

void
counts_add_entry(struct counts *counts, const json_t *entry)
{
	enum operation operation = OP_READ;

	while (!record_is(entry, operation_name(operation)))
		if (operation++ == OP_SEARCH) {
			/* A box's refusals count too. */
			counts->blocked +=
			    json_is_true(json_object_get(entry, "blocked"));
			return;
		}

	/* Go by "blocked", since the status may be a later release's. */
	if (strcmp(record_get_word(entry, "status"), status_name(ST_OK)) == 0)
		count_success(counts, operation,
		    json_object_get(entry, "count") != NULL ?
			record_get_number(entry, "count") :
			1,
		    record_get_number(entry, "sizeBytes"));
	else if (json_is_true(json_object_get(entry, "blocked")))
		counts->blocked++;
	else
		counts->failed++;
}

void
counts_record(struct buf *record, const struct counts *counts)
{
	autobuf struct buf members = { 0 };

	record_number(&members, "reads", counts->reads);
	record_number(&members, "writes", counts->writes);
	record_number(&members, "listings", counts->listings);
	record_number(&members, "searches", counts->searches);
	record_number(&members, "transfer", counts->transfer);
	record_number(&members, "blocked", counts->blocked);
	record_number(&members, "failed", counts->failed);
	record_object(record, "counts", &members);
}
