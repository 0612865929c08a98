/* The walk that tells the monitor what a draft holds. */
#ifndef JBX_SANDBOX_DRAFT_SURVEY_H
#define JBX_SANDBOX_DRAFT_SURVEY_H

#include "jbx-sandbox/draft/examine.h"
#include "jbx-sandbox/draft/ignored.h"

/*
 * Send an entry for each path. `named` is empty, or as naming_add()
 * fills it. After a failure the job's note says why.
 */
must_check bool survey_draft(struct examiner *examiner, struct ignored *ignored,
    const struct strmap *named);

#endif
