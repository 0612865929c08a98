/* What the buyer grants a session. */
#ifndef JBX_MONITOR_RIGHTS_H
#define JBX_MONITOR_RIGHTS_H

#include "common/base/strmap.h"

/* From the narrowest to the widest. */
enum mode {
	MODE_READ_ONLY,
	MODE_SUPERVISED,
	MODE_STANDARD,
	MODE_COUNT
};

enum quota {
	QUOTA_READS,
	QUOTA_WRITES,
	QUOTA_TRANSFER, /* bytes */
	QUOTA_DURATION, /* seconds */
	QUOTA_COUNT
};

#define UNLIMITED UINT64_MAX

struct rights {
	enum mode mode;
	struct strlist scope;
	struct strlist write_scope;
	struct strlist exclude;
	struct strlist allow;
	uint64_t limits[QUOTA_COUNT];
};

/* "read-only", "supervised", "standard". */
const char *mode_name(enum mode mode);

/* "reads", "writes", "transfer", "duration". */
const char *quota_name(enum quota quota);

/* Parse an amount as the --max-* flags take it: 500, 1.5G, 90m, unlimited. */
must_check bool quota_parse(
    enum quota quota, const char *text, uint64_t *amount, struct error *error);

struct amount_text {
	char text[32];
};

/* "500", "1.5 GiB", "1h 30m", "unlimited". */
struct amount_text quota_format(enum quota quota, uint64_t amount);

void rights_free(struct rights *rights);

#endif
