#include "common/base/timestamp.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#define MS_PER_DAY UINT64_C(86400000)

/* Days from 1970 to the first of a month, which counts from 1. */
static uint64_t
days_before(unsigned int year, unsigned int month)
{
	/* Years that begin in March end with the leap day. */
	const uint64_t y = month <= 2 ? year - 1 : year;
	const uint64_t m = (month + 9) % 12;

	return y * 365 + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5 - 719468;
}

uint64_t
timestamp_now(void)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

struct timestamp
timestamp_format(uint64_t microseconds)
{
	const uint64_t days = microseconds / 1000 / MS_PER_DAY;
	const unsigned int ms =
	    (unsigned int)(microseconds / 1000 % MS_PER_DAY);
	unsigned int year = 1970 + (unsigned int)(days / 366), month = 12;
	struct timestamp out;

	while (days_before(year + 1, 1) <= days)
		year++;
	while (days_before(year, month) > days)
		month--;
	snprintf(out.text, sizeof(out.text),
	    "%04u-%02u-%02uT%02u:%02u:%02u.%03uZ", year % 10000, month % 100,
	    (unsigned int)(days - days_before(year, month) + 1) % 100,
	    ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
	return out;
}

static unsigned int
digits(const char *text, size_t count)
{
	unsigned int value = 0;

	for (size_t i = 0; i < count; i++)
		value = value * 10 + (unsigned int)(text[i] & 15);
	return value;
}

bool
timestamp_parse(const char *text, uint64_t *microseconds)
{
	uint64_t time;

	if (strlen(text) != strlen("1970-01-01T00:00:00.000Z") ||
	    digits(text, 4) < 1970)
		return false;
	time = days_before(digits(text, 4), digits(text + 5, 2)) +
	    digits(text + 8, 2) - 1;
	time = time * 24 + digits(text + 11, 2);
	time = time * 60 + digits(text + 14, 2);
	time = time * 60 + digits(text + 17, 2);
	*microseconds = (time * 1000 + digits(text + 20, 3)) * 1000;

	/* Whatever is malformed or out of range comes back different. */
	return strcmp(timestamp_format(*microseconds).text, text) == 0;
}
