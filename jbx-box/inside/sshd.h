/*
 * What `box exec --sshd` runs in the box: sshd(8), for one connection on the
 * standard descriptors. It asks for no password, since only the user can reach
 * the control socket, and it listens on no port.
 */
#ifndef JBX_BOX_INSIDE_SSHD_H
#define JBX_BOX_INSIDE_SSHD_H

int sshd_main(int argc, char **argv);

#endif
