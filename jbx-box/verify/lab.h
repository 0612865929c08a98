/*
 * A host, its LAN and an internet, each a network namespace of our own. None
 * has a link to any real network.
 */
#ifndef JBX_BOX_VERIFY_LAB_H
#define JBX_BOX_VERIFY_LAB_H

#include "jbx-box/verify/trials.h"

struct lab {
	char *dir;
	char *project;
	char *nft;
	bool ipv6;
	pid_t decoys;

	/* Set by the decoys' process when something reaches a trial's. */
	volatile bool *contacted;
};

/* Move this process to the lab's host for good. Fatal on failure. */
void lab_enter(struct lab *lab);

/* Can the trial be made on this kernel? */
bool lab_has(const struct lab *lab, const struct trial *trial);
void lab_remove(struct lab *lab);

#endif
