/* The differ's comparisons, made in the test's own process. */
#ifndef REGRESS_LIB_COMPARE_H
#define REGRESS_LIB_COMPARE_H

#include <stdlib.h>

#include "jbx-monitor/judge/comparison.h"
#include "jbx-sandbox/differ/compare.h"

/* Aborts if the monitor does not believe what an honest differ says. */
static inline struct comparisons *
compare_one(struct change change)
{
	struct comparisons *list =
	    comparisons_new(&(struct changes){ &change, 1, 1 }, true);
	struct buf reply = { 0 };

	compare_files(&reply,
	    change.before.content.len > 0 ? change.before.content : span_of(""),
	    change.after.content);
	if (!comparison_take(&list->items[list->done++], &change, &reply))
		abort();
	while (!comparison_is_checked(list->items))
		if (!comparison_check_more(list->items))
			abort();
	return list;
}

#endif
