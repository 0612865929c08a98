/* What the box may look up and dial. Pure. All zeros is the default. */
#ifndef JBX_BOX_GATEWAY_ACCESS_H
#define JBX_BOX_GATEWAY_ACCESS_H

#include "common/base/strmap.h"
#include "jbx-box/net/address.h"

/* At least this many of the latest addresses looked up are remembered. */
#define ACCESS_MEMORY 4096

/* For the banner, under the --allow-addr exceptions. */
#define EXCEPTION_CAUTION \
	"a proxy there opens all that it can reach, the LAN included"

/* Addresses, each with the latest name that resolved to it. */
struct lookups {
	struct strmap index;
	struct strlist names;
};

struct access {
	struct strlist hosts;      /* --allow-host; if empty, any */
	struct strlist exceptions; /* --allow-addr */
	struct lookups recent;
	struct lookups older;
};

bool access_may_resolve(const struct access *access, const char *name);

/* Note that `name`, which may be resolved, has an address. */
void access_learn(struct access *access, const char *name, const struct ip *ip);

/* What resolved to `ip`, or "". Valid until the next access_learn(). */
const char *access_name_of(const struct access *access, const struct ip *ip);

/* A name can only ever narrow: the address is judged first. */
enum denial access_judge(const struct access *access, const struct endpoint *to,
    const struct prefixes *host);

/* Must a connection to `to` keep to the listed names? See names.h. */
bool access_checks_names(
    const struct access *access, const struct endpoint *to);
void access_free(struct access *access);

#endif
