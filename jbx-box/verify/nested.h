/* The trials that need --nested. Each runs as root of a user namespace. */
#ifndef JBX_BOX_VERIFY_NESTED_H
#define JBX_BOX_VERIFY_NESTED_H

#include "jbx-box/verify/trials.h"

/* Add their decoys to the project, which is "project" here. Sets errno. */
must_check bool nested_decoys_make(void);

trial_function bind_without_masks, overlay_project, dial_from_new_network,
    mount_cgroup, write_protected, rename_pinned, move_secret, set_id_bit,
    set_capability;

/* Try move_secret() on this kernel, with no box. Changes namespace. */
must_check bool moved_masks_hold(struct error *error);

#endif
