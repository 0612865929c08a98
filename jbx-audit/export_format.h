/* The file that `jbx-audit export` writes: see jbx-audit.export(5). */
#ifndef JBX_AUDIT_EXPORT_FORMAT_H
#define JBX_AUDIT_EXPORT_FORMAT_H

#include "jbx-audit/member.h"

#define EXPORT_MAGIC "jailbox-export "
#define EXPORT_START EXPORT_MAGIC "1\n"
#define EXPORT_END "end\n"
#define EXPORT_BOX_PREFIX "box-" /* and the id of a box's session */

/* Owns the names, which are those in the export. All zeros is empty. */
struct export_index {
	struct member *members;
	size_t count;
	size_t capacity;
};

/* Find the members of an export, without reading them. */
must_check bool export_index_read(
    struct export_index *index, int fd, struct error *error);
void export_index_free(struct export_index *index);

/* NULL if there is none. */
const struct member *export_find(
    const struct export_index *index, const char *name);

#endif
