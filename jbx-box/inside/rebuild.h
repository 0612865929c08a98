/*
 * Making a directory of a draft movable. An overlay that was mounted without
 * privileges answers EXDEV to the renaming of a directory that the project has.
 * So that directory is replaced by a new one with the same contents, modes and
 * times, which only the draft has.
 */
#ifndef JBX_BOX_INSIDE_REBUILD_H
#define JBX_BOX_INSIDE_REBUILD_H

#include "common/base/util.h"

/*
 * Do that to `name` and all below it, if need be. Its parent must be the
 * working directory, which this may change. On failure every file is still at
 * its path, and errno is set. It gives up once `still_wanted` returns false.
 */
must_check bool rebuild_tree(const char *name, bool (*still_wanted)(void));

/* Wait until no directory is half moved, and let none be from now on. */
void rebuild_stop(void);

#endif
