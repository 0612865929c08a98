/* Taking the credentials out of a git-config(1) file. Pure. */
#ifndef JBX_SANDBOX_READER_GITCONFIG_H
#define JBX_SANDBOX_READER_GITCONFIG_H

#include "common/base/buf.h"

/*
 * Append `text` without the user and password of each URL, and without the
 * settings that hold a secret. An ssh URL keeps its user. Git needs the rest.
 */
void gitconfig_redact(struct buf *out, struct span text);

#endif
