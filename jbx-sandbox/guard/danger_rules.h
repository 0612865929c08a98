/* The table of dangerous writes. jailbox-guard(7) lists the same names. */
#ifndef JBX_SANDBOX_GUARD_DANGER_RULES_H
#define JBX_SANDBOX_GUARD_DANGER_RULES_H

#include "jbx-sandbox/guard/matcher.h"

/* Where in a file a match is, which says how likely it is to be run. */
enum setting {
	IN_CODE,
	IN_COMMENT,
	IN_PROSE,
	IN_PAGE, /* HTML: scripts run, shell commands are only shown */
	SETTING_COUNT
};

struct danger_rule {
	const char *name; /* rows may share one */
	uint8_t scores[SETTING_COUNT];
	struct pattern pattern;
};

extern const struct danger_rule danger_rules[];
extern const size_t danger_rule_count;

#endif
