/*
 * From a name that sounds like a secret's to the literal that belongs to it, in
 * whatever language. The work is bounded by what a match can see.
 */
#ifndef JBX_SANDBOX_GUARD_ASSIGNMENT_H
#define JBX_SANDBOX_GUARD_ASSIGNMENT_H

#include "jbx-sandbox/guard/secret_rules.h"

/* The match is one of SECRET_NAME_LITERALS, anywhere in the name. */
locate_fn locate_assigned;

/* The match ends at the "(" of a call that takes a password or a key. */
locate_fn locate_in_call;

#endif
