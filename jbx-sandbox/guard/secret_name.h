/* Telling by its words whether a variable, a setting or a file holds a secret.
 */
#ifndef JBX_SANDBOX_GUARD_SECRET_NAME_H
#define JBX_SANDBOX_GUARD_SECRET_NAME_H

#include "common/base/buf.h"

/* Every name that counts has one of these in it, in any case. */
#define SECRET_NAME_LITERALS \
	"secret|pass|pwd|_pw|dpw|tpw|bpw|psk|pswd|token|key|auth|credential|creds|" \
	"salt|pepper|bearer|mnemonic|community|cookie|login|_pat|encrypt|sessi|senha|kennw|wachtw|contrasen"

/* In rising order of what the name promises. */
enum name_kind {
	NAME_ORDINARY,
	NAME_VAGUE,   /* "mapsKey", "token": as often something else */
	NAME_KEY,     /* "api_key", "authToken": made by a machine */
	NAME_SECRET,  /* "client_secret" */
	NAME_PASSWORD /* may have been chosen by a person */
};

enum name_kind name_kind(struct span name);

/* Does the name end like "TOKEN_URL", which is only about a secret? */
bool names_attribute(struct span name);

/* True of "dbPassword" and "PASSWORD_PROD", but not of "PasswordMgr". */
bool ends_as_secret(struct span name);

/* Does it name a public key in one of Jailbox's own signed records? */
bool is_attested_key(struct span name, struct span behind, struct span ahead);

#endif
