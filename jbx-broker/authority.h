/*
 * The box's certificate authority. Its key is made in the broker and dies with
 * it, and its certificate is good only for the hosts of the secrets.
 */
#ifndef JBX_BROKER_AUTHORITY_H
#define JBX_BROKER_AUTHORITY_H

#include <openssl/ssl.h>

#include "jbx-broker/keyring.h"

struct authority {
	EVP_PKEY *key;
	X509 *certificate;
	EVP_PKEY *server_key; /* for every host; made when first needed */
};

/* These are fatal if OpenSSL fails. */
void authority_make(struct authority *authority, const struct keyring *keyring);

/* Append the body of a MSG_BROKER_AUTHORITY. */
void authority_put(struct buf *out, const struct authority *authority);

/* Give a server's session a new certificate for `host`, a valid name. */
void authority_certify(struct authority *authority, SSL *ssl, const char *host);

#endif
