/* jailbox box exec and jailbox box allow: the clients of a control socket. */
#ifndef JBX_BOX_CONTROL_CLIENT_H
#define JBX_BOX_CONTROL_CLIENT_H

int exec_main(int argc, char **argv);
int allow_main(int argc, char **argv);

#endif
