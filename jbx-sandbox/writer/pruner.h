/*
 * The pruner takes what has been applied out of a draft's upper layer, which is
 * its root. It never sees the project, and cannot read or write a file.
 */
#ifndef JBX_SANDBOX_WRITER_PRUNER_H
#define JBX_SANDBOX_WRITER_PRUNER_H

/* Obey MSG_PRUNE until the monitor closes the socket. Returns the exit status.
 */
int pruner_main(void);

#endif
