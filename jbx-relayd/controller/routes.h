/* The answers to the REST routes, whose requests the front has parsed. */
#ifndef JBX_RELAYD_CONTROLLER_ROUTES_H
#define JBX_RELAYD_CONTROLLER_ROUTES_H

#include "jbx-relayd/controller/controller.h"

front_msg_handler routes_on_request;

#endif
