/*
 * What a command is asked to examine: a local session, a copy of a session's
 * directory, an export, or loose files. Logs come from strangers, so everything
 * is opened first, and the process gives up the file system before it parses a
 * byte. Only to choose a default does it first read the start of the user's own
 * logs. These functions exit with EXIT_USAGE on what they cannot use.
 */
#ifndef JBX_AUDIT_INPUT_H
#define JBX_AUDIT_INPUT_H

#include "common/audit/verifier.h"
#include "jbx-audit/export_format.h"

#define KEY_FLAG \
	{ \
		"key", "KEY", \
		    "the identity it must be of, or a file with that key" \
	}

/* Start from all zeros. */
struct input {
	struct member log;
	struct member attestation;
	struct member contents;

	/* The relay's attestation. It affects the verdict only if named. */
	struct member relay_attestation;
	bool relay_attestation_named;

	/* The members above are found in it once the process is confined. */
	struct member export;
	struct export_index index;

	/* The directory's name, if the files are a local session's. */
	char session[SESSION_ID_MAX + 1];

	/* If set, input_confine() leaves the local sessions readable. */
	bool reads_other_logs;
	int sessions; /* their directory, or -1 */

	enum {
		IDENTITY_UNKNOWN,
		IDENTITY_LOCAL,
		IDENTITY_GIVEN
	} whose;
	struct public_key identity;
};

/* The key that the value of `flag` spells, or names a file with. */
struct public_key input_read_key(const char *flag, const char *value);

/* Take the value of --key, or an operand. */
void input_set_key(struct input *input, const char *value);
void input_add(struct input *input, const char *operand);

/* What a command needs of a session in order to answer for it. */
enum need {
	NEED_LOG,
	NEED_CHANGES,
	NEED_ATTESTATION
};

/* If there was no operand, take the latest session that meets the need. */
void input_choose(struct input *input, enum need need);

/* That, and then confine the process. */
void input_confine(struct input *input, enum need need);

/*
 * The session that applied a draft names its boxes' logs. This visitor keeps
 * that object of ids and hashes in the `json_t *` at `boxes`.
 */
bool note_boxes(void *boxes, const json_t *entry);

/* Such a log. It has no name if it is not at hand. */
struct member input_box_log(const struct input *input, const char *id);
void input_box_log_close(struct member *log);

/* The identity that it must be of, or NULL if any will do. */
const struct public_key *input_identity(const struct input *input);

/* Run the log through `verifier`, and report why if it fails. */
enum verdict input_check(const struct input *input, struct verifier *verifier);

/* The same, and warn of what even an intact log leaves unproven. */
enum verdict input_read(const struct input *input, struct verifier *verifier);

#endif
