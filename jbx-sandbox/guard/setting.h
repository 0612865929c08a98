/*
 * A long random value beside a secret's name, in a configuration file or a
 * shell script. Such a file is likely to hold secrets, so unlike assignment.c
 * this makes no exception for comments, tests or a file's syntax.
 */
#ifndef JBX_SANDBOX_GUARD_SETTING_H
#define JBX_SANDBOX_GUARD_SETTING_H

#include "jbx-sandbox/guard/secret_rules.h"

/* The match runs from a word in the name to the end of the value. */
locate_fn locate_setting;

#endif
