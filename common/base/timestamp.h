/*
 * Times in UTC, as 2026-12-25T05:22:37.123Z. All by arithmetic: the C library
 * would look for time zone files, which a confined process cannot open.
 */
#ifndef COMMON_BASE_TIMESTAMP_H
#define COMMON_BASE_TIMESTAMP_H

#include "common/base/util.h"

struct timestamp {
	char text[32];
};

/* Microseconds since 1970. */
uint64_t timestamp_now(void);
struct timestamp timestamp_format(uint64_t microseconds);

/* Takes exactly what timestamp_format() gives. */
must_check bool timestamp_parse(const char *text, uint64_t *microseconds);

#endif
