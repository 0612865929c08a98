/*
 * The subcommands. Each takes its own name as argv[0], answers --help, and
 * returns the exit status.
 */
#ifndef JBX_AUDIT_COMMANDS_H
#define JBX_AUDIT_COMMANDS_H

int audit_attest(int argc, char **argv);
int audit_diff(int argc, char **argv);
int audit_export(int argc, char **argv);
int audit_key(int argc, char **argv);
int audit_list(int argc, char **argv);
int audit_prune(int argc, char **argv);
int audit_show(int argc, char **argv);
int audit_verify(int argc, char **argv);

#endif
