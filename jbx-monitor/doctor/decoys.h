/* Decoys: files, a process and a terminal for the probes to try to reach. */
#ifndef JBX_MONITOR_DOCTOR_DECOYS_H
#define JBX_MONITOR_DOCTOR_DECOYS_H

#include "common/spawn/spawn.h"

struct decoys {
	char *dir; /* laid out as common/confine/probe.h says */
	struct project project;
	pid_t pid; /* stands in for the monitor */
	int master;
	char terminal[64];
};

/* Call decoys_remove() afterwards, even if this fails. */
must_check bool decoys_create(struct decoys *decoys, struct error *error);
void decoys_remove(struct decoys *decoys);

#endif
