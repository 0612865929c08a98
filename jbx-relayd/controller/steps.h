/*
 * What the front reports of a session. It is believed only about a session
 * whose secrets it has shown.
 */
#ifndef JBX_RELAYD_CONTROLLER_STEPS_H
#define JBX_RELAYD_CONTROLLER_STEPS_H

#include "jbx-relayd/controller/hosted.h"

front_msg_handler steps_on_step, steps_on_left, steps_on_operations;

#endif
