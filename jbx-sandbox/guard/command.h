/* Passwords on command lines, where no name says what they are. */
#ifndef JBX_SANDBOX_GUARD_COMMAND_H
#define JBX_SANDBOX_GUARD_COMMAND_H

#include "jbx-sandbox/guard/secret_rules.h"

/* The match is a flag, such as " -p", that some programs take a password by. */
locate_fn locate_after_flag;

/* The match ends where a password starts. */
locate_fn locate_next_word;

/* The match shows that some word of its line is a password. */
locate_fn locate_on_line;

#endif
