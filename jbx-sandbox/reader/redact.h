/*
 * The text of a box's stand-ins: what is left of a file without its secrets.
 * Each function appends to `out`, and takes UTF-8 that has no BOM. Pure.
 */
#ifndef JBX_SANDBOX_READER_REDACT_H
#define JBX_SANDBOX_READER_REDACT_H

#include "common/base/strmap.h"

/* The names of an environment file, with no value and no comment. */
void redact_environment(struct buf *out, struct span text);

/*
 * The settings that an allowlist has, with no credentials in their URLs. With
 * `compact` there are no optional blanks, so that the text gets no longer.
 */
void redact_npmrc(struct buf *out, struct span text);
void redact_gitconfig(struct buf *out, struct span text, bool compact);

/*
 * A file in which the scanner finds a secret, with that overwritten, and with
 * it all that might be another. Appends nothing if that cannot be done safely.
 */
void redact_findings(struct buf *out, struct span text, const char *path);

/*
 * An agent's settings, in JSON or TOML, without the top-level names in `omit`
 * and without any value that may be a secret. The names of the first few of
 * those are added to `left_out`. False if the text is malformed.
 */
#define LEFT_OUT_MAX 12
must_check bool redact_agent_settings(struct buf *out, struct span text,
    bool toml, const struct strlist *omit, struct strlist *left_out);

/* For the above: take a line off `rest`, with its newline. */
struct span redact_next_line(struct span *rest);

/* Likewise: overwrite each run of `min` letters and digits that has both. */
void redact_random_words(struct buf *text, size_t min);

#endif
