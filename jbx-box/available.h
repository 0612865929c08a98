/* What jailbox-doctor(1) asks of jbx-box. */
#ifndef JBX_BOX_AVAILABLE_H
#define JBX_BOX_AVAILABLE_H

/* Succeeds if the host has "limits" or "nested". Otherwise prints why not. */
int available_main(int argc, char **argv);

#endif
