/*
 * Conffiles, as dpkg calls the files that packages put in /etc. The box gets
 * one if everyone may read it and it is still, byte for byte, what its package
 * shipped: such a file is public, and says nothing of this host.
 */
#ifndef JBX_BOX_CONFFILES_H
#define JBX_BOX_CONFFILES_H

#include "common/state/state.h"

/*
 * A directory laid out as /etc, with a copy of each such file, for the caller
 * to free. It is brought up to date when the packages have changed. NULL on a
 * host without dpkg's list of checksums.
 */
char *conffiles_get(const struct state *state);

/*
 * Split a line of dpkg's list in place, if it is " /etc/NAME MD5". That of an
 * obsolete file has one more word, and so gives no checksum that can match.
 */
must_check bool conffile_parse(
    char *line, const char **path, const char **checksum);

#endif
