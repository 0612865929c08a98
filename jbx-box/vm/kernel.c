#include "jbx-box/vm/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/files.h"

#define MODULES "/lib/modules"
#define INDEX_MAX MIB(16)
#define PACKAGES \
	"linux-image-generic (Debian, Ubuntu), kernel (Fedora) or linux (Arch)"

static const char *const needed[] = { "virtio_pci", "virtio_console",
	"virtio-rng", "virtio_net", "9pnet_virtio", "9p" };

/* The line that starts with the module's file, which may be compressed. */
static const char *
find_line(const char *index, const char *name)
{
	autofree char *file = xasprintf("/%s.ko", name);

	for (const char *line = index; *line != '\0';) {
		const size_t len = strcspn(line, "\n");

		if (memmem(line, strcspn(line, ":\n"), file, strlen(file)) !=
		    NULL)
			return line;
		line += len + (line[len] == '\n');
	}
	return NULL;
}

bool
modules_add(struct strlist *files, const char *index, const char *name)
{
	const char *line = find_line(index, name);
	autofree char *copy = NULL;

	if (line == NULL)
		return false;

	/* Each file on the line needs only those that come after it. */
	copy = xstrndup(line, strcspn(line, "\n"));
	for (size_t at = strlen(copy) + 1; at-- > 0;) {
		if (at > 0 && copy[at - 1] != ' ' && copy[at - 1] != ':')
			continue;
		if (copy[at] != '\0' && !strlist_has(files, copy + at))
			strlist_add(files, copy + at);
		if (at > 0)
			copy[at - 1] = '\0';
	}
	return true;
}

static bool
read_index(const char *version, const char *name, struct buf *text)
{
	autofree char *path = xasprintf(MODULES "/%s/%s", version, name);

	return read_file(path, INDEX_MAX, text);
}

/* Returns the name of a module that this version lacks, or NULL. */
static const char *
gather(const char *version, struct strlist *modules)
{
	autobuf struct buf loadable = { 0 };
	autobuf struct buf built_in = { 0 };
	struct strlist files = { 0 };
	const char *lacking = NULL;

	if (!read_index(version, "modules.dep", &loadable) ||
	    !read_index(version, "modules.builtin", &built_in))
		return "list of modules";
	for (size_t i = 0; i < nitems(needed); i++)
		if (!modules_add(&files, buf_cstr(&loadable), needed[i]) &&
		    find_line(buf_cstr(&built_in), needed[i]) == NULL)
			lacking = needed[i];
	for (size_t i = 0; lacking == NULL && i < files.count; i++) {
		autofree char *path =
		    xasprintf(MODULES "/%s/%s", version, files.items[i]);

		strlist_add(modules, path);
	}
	strlist_free(&files);
	return lacking;
}

static char *
image_of(const char *version)
{
	autofree char *in_boot = xasprintf("/boot/vmlinuz-%s", version);
	autofree char *beside = xasprintf(MODULES "/%s/vmlinuz", version);
	char *image = realpath(beside, NULL);

	return image != NULL ? image : realpath(in_boot, NULL);
}

static int
newest_first(const void *a, const void *b)
{
	return strverscmp(*(char *const *)b, *(char *const *)a);
}

/* A copy of an installed kernel is known by the version that ends its name. */
static bool
is_version(const char *chosen, const char *version, const char *image)
{
	const char *dash = strstr(strrchr(chosen, '/'), "vmlinuz-");

	return (image != NULL && strcmp(image, chosen) == 0) ||
	    (dash != NULL && strcmp(dash + strlen("vmlinuz-"), version) == 0);
}

char *
kernel_find(const char *chosen, struct strlist *modules)
{
	char *found = chosen != NULL ? realpath(chosen, NULL) : NULL;
	struct strlist versions = { 0 };

	if (chosen != NULL && found == NULL)
		fatal("cannot use the kernel %s: %s", chosen, strerror(errno));
	if (list_names(AT_FDCWD, MODULES, &versions) && versions.count > 0)
		qsort(versions.items, versions.count, sizeof(char *),
		    newest_first);
	for (size_t i = 0; i < versions.count; i++) {
		const char *version = versions.items[i], *lacking;
		autofree char *image = image_of(version);

		if (chosen != NULL ? !is_version(found, version, image) :
				     image == NULL)
			continue;
		if ((lacking = gather(version, modules)) == NULL) {
			found = chosen != NULL ? found : xstrdup(image);
			break;
		}
		if (chosen != NULL)
			fatal("the kernel %s has no %s; use that of " PACKAGES,
			    chosen, lacking);
	}
	strlist_free(&versions);
	if (found == NULL)
		fatal("--vm needs a kernel with 9p and virtio, which a cloud "
		      "kernel lacks; install " PACKAGES ", or give --kernel");
	if (access(found, R_OK) == -1)
		fatal("cannot read the kernel %s: %s; give --kernel a readable "
		      "copy of the same name",
		    found, strerror(errno));
	return found;
}
