/* Apart from confine(), so that a test can link this with one of its own. */
#include <errno.h>
#include <string.h>

#include "common/base/log.h"
#include "common/confine/confine.h"
#include "common/ipc/msg.h"

void
confine_child(const struct confinement *confinement)
{
	autobuf struct buf walls = { 0 };

	buf_put_u32(&walls, confine(confinement));
	if (!msg_send(IPC_FD, MSG_READY, 0, &walls))
		fatal("cannot reach the parent process: %s", strerror(errno));
}
