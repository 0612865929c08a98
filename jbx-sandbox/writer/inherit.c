#include "jbx-sandbox/writer/inherit.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <unistd.h>

#include "common/base/buf.h"

#define USER_PREFIX "user."
#define ACL "system.posix_acl_access"

/* Returns false if `fd` has no such attribute. */
static bool
get_attribute(int fd, const char *name, struct buf *value)
{
	const ssize_t size = fgetxattr(fd, name, NULL, 0);
	ssize_t len;

	if (size == -1)
		return false;
	len = fgetxattr(
	    fd, name, buf_reserve(value, (size_t)size + 1), (size_t)size + 1);
	value->len = len > 0 ? (size_t)len : 0;
	return len != -1;
}

bool
inherit_attributes(int fd, int old)
{
	autofree char *names = NULL;
	ssize_t len;

	if (flistxattr(old, NULL, 0) <= 0)
		return true;
	names = xmalloc(XATTR_LIST_MAX);
	len = flistxattr(old, names, XATTR_LIST_MAX);
	for (ssize_t i = 0; i < len; i += (ssize_t)strlen(names + i) + 1) {
		autobuf struct buf value = { 0 };
		const char *name = names + i;

		if (strncmp(name, USER_PREFIX, strlen(USER_PREFIX)) == 0 &&
		    get_attribute(old, name, &value) &&
		    fsetxattr(fd, name, value.data, value.len, 0) == -1 &&
		    errno != ENOTSUP)
			return false;
	}
	return true;
}

/*
 * An ACL that names other users cannot be set from a user namespace. Most such
 * come from their directory, though, and then the new file has the same.
 */
static bool
inherit_acl(int fd, int old, mode_t mode)
{
	autobuf struct buf wanted = { 0 };
	autobuf struct buf given = { 0 };

	if (!get_attribute(old, ACL, &wanted))
		return !get_attribute(fd, ACL, &given) ||
		    fremovexattr(fd, ACL) == 0;
	if (fsetxattr(fd, ACL, wanted.data, wanted.len, 0) == 0)
		return true;
	return fchmod(fd, mode & ACCESSPERMS) == 0 &&
	    get_attribute(fd, ACL, &given) &&
	    span_equal(buf_span(&given), buf_span(&wanted));
}

bool
inherit_access(int fd, int old, struct error *error)
{
	struct stat was, now;

	if (fstat(old, &was) == -1 || fstat(fd, &now) == -1)
		return fail(
		    error, "cannot see who owns it: %s", strerror(errno));
	if ((now.st_uid != was.st_uid || now.st_gid != was.st_gid) &&
	    fchown(fd, was.st_uid, was.st_gid) == -1)
		return fail(error,
		    "replacing it would change its %s; the buyer can take it over with %s",
		    now.st_uid != was.st_uid ? "owner" : "group",
		    now.st_uid != was.st_uid ? "chown" : "chgrp");
	if (!inherit_acl(fd, old, was.st_mode))
		return fail(error,
		    "replacing it would lose its access control list; the buyer can drop that with setfacl -b");
	return true;
}
