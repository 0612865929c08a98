/* The server name in a TLS ClientHello (RFC 8446 and RFC 6066). Pure. */
#ifndef JBX_BOX_GATEWAY_HELLO_H
#define JBX_BOX_GATEWAY_HELLO_H

#include "common/base/buf.h"

/* Of the records that carry one hello. A post-quantum one is about 2 KiB. */
#define HELLO_MAX KIB(32)

#define TLS_HEADER_SIZE 5

enum tls_record {
	TLS_CHANGE_CIPHER = 20,
	TLS_ALERT,
	TLS_HANDSHAKE,
	TLS_DATA
};

#define TLS_MAJOR 3
#define TLS_CLIENT_HELLO 1

enum hello_progress {
	HELLO_INCOMPLETE,
	HELLO_COMPLETE,
	HELLO_MALFORMED /* or too large, or with two names */
};

/*
 * Parse the hello that `input` starts with. Once it is complete, `*size` is
 * that of its records, and the name, if it has one, is appended to `name`.
 */
enum hello_progress hello_parse(
    struct span input, size_t *size, struct buf *name);

#endif
