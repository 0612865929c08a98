/*
 * The subcommands. Each takes its own name as argv[0], answers --help, and
 * returns the exit status.
 */
#ifndef JBX_MONITOR_CMD_COMMANDS_H
#define JBX_MONITOR_CMD_COMMANDS_H

int cmd_session(int argc, char **argv);
int cmd_mcp(int argc, char **argv);
int cmd_call(int argc, char **argv);
int cmd_scan(int argc, char **argv);
int cmd_undo(int argc, char **argv);
int cmd_box(int argc, char **argv);
int cmd_draft(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_config(int argc, char **argv);

/* jailbox config explain DIR. */
int config_explain(const char *dir);

#endif
