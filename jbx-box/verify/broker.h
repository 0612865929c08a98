/*
 * The trials of --secret. The lab's host has a made-up key in a variable, and
 * gives it to the box as a secret for two servers that repeat each request. The
 * lab trusts the certificate of only one.
 */
#ifndef JBX_BOX_VERIFY_BROKER_H
#define JBX_BOX_VERIFY_BROKER_H

#include "common/spawn/launch.h"
#include "jbx-box/verify/trials.h"

/*
 * Start the servers in this network, which is the lab's internet, and set the
 * variables. The working directory is the lab's. They die with this process.
 */
void broker_decoys_start(void);

/* Add the flags that a box needs for these trials. */
void broker_trial_flags(struct words *words);

trial_function use_key, find_key, get_key_back, send_key_in_body,
    send_key_to_other_name, send_key_to_impostor;

#endif
