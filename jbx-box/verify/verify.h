/* jailbox box verify: a real box, as root inside, against decoys in a lab. */
#ifndef JBX_BOX_VERIFY_VERIFY_H
#define JBX_BOX_VERIFY_VERIFY_H

int verify_main(int argc, char **argv);

/* What runs in that box. Prints a letter for each trial's result. */
int trials_main(int argc, char **argv);

#endif
