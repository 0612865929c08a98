/* The pre-scan: find all that is hidden, and hash the list of what is not. */
#ifndef JBX_SANDBOX_READER_PRESCAN_H
#define JBX_SANDBOX_READER_PRESCAN_H

#include "jbx-sandbox/reader/job.h"

/* Report to the monitor throughout, ending with MSG_PRESCANNED. */
void prescan_run(struct job *job, bool report_config);

/* Add the .jailboxignore of `fd`, the directory at `dir`, and report it. */
enum status prescan_load_ignore(struct job *job, int fd, const char *dir);

#endif
