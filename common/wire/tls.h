/*
 * The client's side of TLS 1.2 and later, for a process that will lose its
 * files. The trusted certificates are read at once but parsed, which costs far
 * more, only if a connection needs them.
 */
#ifndef COMMON_WIRE_TLS_H
#define COMMON_WIRE_TLS_H

#include <openssl/ssl.h>

#include "common/base/util.h"

struct tls;

/*
 * Read SSL_CERT_FILE or else the system's bundle, and the hashed names in the
 * directories of SSL_CERT_DIR. Trouble is reported by tls_session().
 */
struct tls *tls_load(void);
void tls_free(struct tls *tls);

/* A session that accepts only a certificate for `host`. The caller frees it. */
SSL *tls_session(struct tls *tls, const char *host, struct error *error);

/* Why a handshake failed, given OpenSSL's error `code`, which may be 0. */
void tls_explain(
    const SSL *ssl, unsigned long code, const char *host, struct error *error);

#endif
