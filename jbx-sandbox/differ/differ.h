/* The differ's jobs. Each is a function of its request alone. */
#ifndef JBX_SANDBOX_DIFFER_DIFFER_H
#define JBX_SANDBOX_DIFFER_DIFFER_H

#include "common/protocol/messages.h"

/* Fill in the reply to `request`. Returns false if that is malformed. */
must_check bool differ_answer(const struct msg *request, struct msg *reply);

#endif
