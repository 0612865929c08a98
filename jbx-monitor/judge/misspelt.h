/* Telling an agent the right spelling of a path, and making no stray name. */
#ifndef JBX_MONITOR_JUDGE_MISSPELT_H
#define JBX_MONITOR_JUDGE_MISSPELT_H

#include "common/protocol/codec.h"
#include "common/spawn/spawn.h"

/*
 * What is odd about the call's paths and how to write them, for the caller to
 * free; or NULL. `project` is NULL for an agent that is to learn nothing of the
 * host's paths.
 */
char *misspelt_note(const struct call *asked, const struct project *project);

/* Would the surveyed write make a file or a directory with an odd name? */
bool misspelt_creates(const struct call *asked, const struct answer *survey);

#endif
