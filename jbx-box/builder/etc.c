/* The box's own files in /etc, and its links to the copies of conffiles. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"
#include "jbx-box/net/link.h"

static const struct {
	const char *path;
	const char *text;
} own_files[] = {
	{ "/etc/bash.bashrc", "" }, /* a package's would replace the prompt */
	{ "/etc/gitconfig",
	    "[include]\n\tpath = " BOX_GIT_IDENTITY "\n\tpath = " BOX_GIT_MASKS
	    "\n\tpath = " BOX_TRUST TRUST_GIT_CONFIG "\n" },
	{ "/etc/group", "root:x:0:\nbox:x:1000:\nnogroup:x:65534:\n" },
	{ "/etc/hostname", "box\n" },
	{ "/etc/hosts", "127.0.0.1 localhost box\n::1 localhost\n" },
	{ "/etc/nsswitch.conf",
	    "passwd: files\ngroup: files\nhosts: files dns\n" },
	{ "/etc/resolv.conf", "nameserver " BOX_RESOLVER "\noptions edns0\n" },
};

static void
write_own(const char *path, const char *text)
{
	if (!write_file(staged(path), span_of(text)))
		builder_fail("write %s", path);
}

void
etc_write(const struct box_plan *plan)
{
	const char *home = plan->view.home_name;

	for (size_t i = 0; i < nitems(own_files); i++)
		write_own(own_files[i].path, own_files[i].text);
	if (secrets_brokered(plan->options))
		staged(BOX_TRUST "/");

	/* The user has no password, so that `box exec --sshd` asks for none. */
	write_own("/etc/passwd",
	    xasprintf("root:x:0:0:root:%s:%s\n"
		      "box::1000:1000:box:%s:%s\n"
		      "nobody:x:65534:65534:nobody:/:/bin/false\n",
		home, plan->shell, home, plan->shell));
}

void
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the copies of /etc. */
etc_link_conffiles(const char *dir)
{
	autofree char *copies = xasprintf(STAGE_ROOT BOX_CONFFILES "%s", dir);
	autofree char *inside = xasprintf("/etc%s", dir);
	autoclose const int fd = open_in_box(inside);
	struct strlist names = { 0 };
	struct statx here, root;

	/* Fill only the box's own directories, never a tree of the host. */
	if (statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &here) == -1 ||
	    statx(AT_FDCWD, STAGE_ROOT, 0, STATX_MNT_ID, &root) == -1 ||
	    here.stx_mnt_id != root.stx_mnt_id || !S_ISDIR(here.stx_mode) ||
	    !list_names(AT_FDCWD, copies, &names))
		return;
	for (size_t i = 0; i < names.count; i++) {
		autofree char *target =
		    xasprintf(BOX_CONFFILES "%s/%s", dir, names.items[i]);

		if (symlinkat(target, fd, names.items[i]) == 0)
			continue;
		if (errno != EEXIST)
			builder_fail("fill %s", inside);
		etc_link_conffiles(target + strlen(BOX_CONFFILES));
	}
	strlist_free(&names);
}
