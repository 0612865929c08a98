/* What `box exec` asks a supervisor to run: the body of its MSG_BOX_RUN. */
#ifndef JBX_BOX_CONTROL_REQUEST_H
#define JBX_BOX_CONTROL_REQUEST_H

#include "common/base/strmap.h"

struct exec_request {
	bool terminal;        /* as in struct command */
	bool errors_together; /* likewise */
	bool sshd;            /* serve SSH, in place of any words */

	/* The client's $TERM and $COLORTERM, or "". Borrowed. */
	const char *term;
	const char *colorterm;
	struct strlist words; /* none for the user's shell */
};

void exec_request_put(struct buf *out, const struct exec_request *request);

/* The caller frees the words, even after a failure. */
must_check bool exec_request_get(
    struct span body, struct exec_request *request);

#endif
