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

/* How a value stands beside its name. */
enum syntax {
	SYNTAX_SOURCE, /* in quotes */
	SYNTAX_PROSE,
	SYNTAX_SETTINGS, /* with or without; any unknown kind of file, too */
	SYNTAX_TABLE     /* or in a column under it */
};

/* What the scanner makes of a path. */
struct file_role {
	enum syntax syntax;
	bool settings_by_name; /* and not merely for want of another syntax */
	bool configures;  /* that, or source code that is named for settings */
	bool plain;       /* its extension, if any, names no format */
	bool for_secrets; /* named like "prod.env" or "credentials.ini" */
	bool reference;   /* describes an API, or is a translation */
	bool python;
	bool example; /* a test, a sample or a manual */
};

struct file_role file_role(const char *path);

/* Is it named as PEM or DER, which may hold certificates or keys? */
bool file_is_pem(const char *path);

#endif
