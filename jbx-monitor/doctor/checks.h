/* The checks of jailbox-doctor(1). Each adds what it finds to the report. */
#ifndef JBX_MONITOR_DOCTOR_CHECKS_H
#define JBX_MONITOR_DOCTOR_CHECKS_H

#include "jbx-monitor/doctor/report.h"
#include "jbx-monitor/settings.h"

/* Start each role, and have it attempt all that it must never do. */
void check_walls(struct report *report, bool gvisor);

/* Note whether a box can have limits and nest, if the box is installed. */
void check_box(struct report *report);

/* These two contact the service, through the jbx-relayc that a session uses. */
void check_relay(struct report *report, const char *url);
void check_sovguard(struct report *report, const struct settings *settings);

#endif
