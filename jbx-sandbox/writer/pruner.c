#include "jbx-sandbox/writer/pruner.h"

#include <sys/xattr.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/policy/path.h"
#include "common/protocol/draft.h"
#include "common/protocol/messages.h"
#include "common/protocol/write_order.h"
#include "jbx-sandbox/inspect.h"

#define O_DIR (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static bool
add_whiteout(int dir, const char *name)
{
	return mknodat(dir, name, S_IFCHR, 0) == 0;
}

static bool
make_opaque(int dir, maybe_unused const char *name)
{
	return fsetxattr(dir, OPAQUE_ATTRIBUTE, "y", 1, 0) == 0;
}

static bool
make_transparent(int dir, maybe_unused const char *name)
{
	return fremovexattr(dir, OPAQUE_ATTRIBUTE) == 0 || errno == ENODATA;
}

/* A .git is gone already if its commits have arrived. */
static bool
remove_name(int dir, const char *name)
{
	return unlinkat(dir, name, 0) == 0 ||
	    (errno == EISDIR && unlinkat(dir, name, AT_REMOVEDIR) == 0) ||
	    errno == ENOTEMPTY || errno == EEXIST || errno == ENOENT;
}

/* Change the directory `which` of `parent`, even if it is read-only. */
static enum status
change(int parent, const char *which, bool (*act)(int dir, const char *name),
    const char *name)
{
	autoclose const int dir = openat(parent, which, O_DIR);
	enum status status;
	struct stat st;

	if (dir != -1 && act(dir, name))
		return ST_OK;
	if (dir == -1 || errno != EACCES || fstat(dir, &st) == -1 ||
	    fchmod(dir, st.st_mode | S_IRWXU) == -1)
		return status_from_errno(errno);
	status = act(dir, name) ? ST_OK : status_from_errno(errno);
	return fchmod(dir, st.st_mode) == 0 ? status : status_from_errno(errno);
}

static enum status
prune(enum prune how, const char *path)
{
	const char *name = path_name(path);
	autoclose int parent = -1;
	const enum status status = open_parent(path, &parent);
	struct stat st;

	if (status != ST_OK)
		return status;
	if (how == PRUNE_REMOVE)
		return change(parent, ".", remove_name, name);
	if (how == PRUNE_MERGE)
		return change(parent, name, make_transparent, NULL);
	if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) == -1)
		return change(parent, ".", add_whiteout, name);
	return S_ISDIR(st.st_mode) ? change(parent, name, make_opaque, NULL) :
				     ST_OK;
}

int
pruner_main(void)
{
	struct msg msg = { 0 };

	while (msg_receive(IPC_FD, &session_protocol, &msg)) {
		struct cursor in = cursor_over(buf_span(&msg.body));
		const enum prune how = cursor_enum(&in, PRUNE_COUNT);
		const char *path = cursor_string(&in, LIMIT_PATH);
		autobuf struct buf reply = { 0 };

		if (msg.type != MSG_PRUNE || !cursor_end(&in))
			fatal("the pruner cannot use this %s", msg.name);
		write_outcome_put(
		    &reply, &(struct write_outcome){ prune(how, path) });
		if (!msg_send(IPC_FD, MSG_APPLIED, msg.id, &reply))
			break;
	}
	buf_free(&msg.body);
	return EXIT_SUCCESS;
}
