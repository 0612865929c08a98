/* Trying whether this host, and its state directory, can hold a draft. */
#ifndef JBX_BOX_DRAFT_TRIAL_H
#define JBX_BOX_DRAFT_TRIAL_H

#include "common/state/draft.h"

/* Has the draft's file system all that an overlay needs of it? */
must_check bool draft_holds_overlay(
    const struct draft *draft, struct error *error);

/* Make, mount and remove an empty draft. */
must_check bool draft_available(struct error *error);

#endif
