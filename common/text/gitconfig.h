/* Reading and writing the format of git-config(1). Pure. */
#ifndef COMMON_TEXT_GITCONFIG_H
#define COMMON_TEXT_GITCONFIG_H

#include "common/base/buf.h"

#define GITCONFIG_MAX MIB(1)
#define GITCONFIG_INCLUDE_DEPTH 10 /* git's own limit */

struct gitconfig {
	struct span rest;

	/* The latest setting. Section and key are in lower case. */
	struct buf section;
	struct buf subsection;
	struct buf key;
	struct buf value; /* "true" for a key that stands alone */
};

#define autogitconfig __attribute__((cleanup(gitconfig_free)))
struct gitconfig gitconfig_over(struct span text);
void gitconfig_free(struct gitconfig *config);

/* Read a setting. False at the end, and at anything that git would refuse. */
bool gitconfig_next(struct gitconfig *config);

/* Is the latest setting this one, in whichever subsection? */
bool gitconfig_is(
    const struct gitconfig *config, const char *section, const char *key);
bool gitconfig_is_include(const struct gitconfig *config);

/* Append a section's line. `subsection` may be empty, and has no newline. */
void gitconfig_put_section(
    struct buf *out, const char *section, const char *subsection);

/* Append a value, quoted if need be, and a newline. */
void gitconfig_put_value(struct buf *out, const char *value);

#endif
