/* What a file is for, going by its name in any letter case. */
#ifndef JBX_SANDBOX_GUARD_FILEKIND_H
#define JBX_SANDBOX_GUARD_FILEKIND_H

#include <stdbool.h>

enum file_kind {
	KIND_OTHER,
	KIND_CONFIG,
	KIND_PROSE,
	KIND_PAGE, /* prose that may have scripts in it */
	KIND_SHELL,
	KIND_SCRIPT,
	KIND_C_LIKE /* source code whose comments are those of C++ */
};

enum file_kind file_kind(const char *path);

/* KIND_CONFIG, or source code that is named for settings, like "secrets.h". */
bool file_is_config(const char *path);

/* Is it named as PEM, which may hold certificates or keys? */
bool file_is_pem(const char *path);

#endif
