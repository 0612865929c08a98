/* Finding secrets in content: one literal prefilter pass, then confirmation. */
#ifndef JBX_SANDBOX_GUARD_SECRETS_H
#define JBX_SANDBOX_GUARD_SECRETS_H

#include "common/base/buf.h"

/* Scan a large file in pieces that overlap by this much. */
#define SECRET_OVERLAP KIB(16)

#define PASSWORD_FILE_RULE "password-file"

/* There is so much that resembles a secret that judging it all would be slow.
 */
#define UNSCANNABLE_RULE "unscannable"

struct secret {
	const char *rule; /* static */
	size_t offset;    /* in the bytes given, on the secret's line */
	size_t
	    len; /* of the secret, if `offset` is just where it starts; or 0 */
};

/* Call once, before there are threads. */
void secrets_init(void);

/*
 * Find a secret in a file's raw bytes, which may be binary or in any encoding,
 * UTF-16 with or without a BOM included. `path` tells configuration from code.
 * `first` and `last` say whether the piece starts and ends the file: a match
 * that a cut edge might change is left to the neighbouring piece. Safe in
 * several threads at once; the time taken is linear in the size, and bounded.
 */
bool secrets_find(const char *path, struct span bytes, bool first, bool last,
    struct secret *secret);

/* Is this a configuration file, by its name? */
bool secrets_is_config(const char *path);

#endif
