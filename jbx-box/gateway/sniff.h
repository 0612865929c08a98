/* Which protocol a client's first bytes belong to. Pure. */
#ifndef JBX_BOX_GATEWAY_SNIFF_H
#define JBX_BOX_GATEWAY_SNIFF_H

#include "common/base/buf.h"

enum sniffed {
	SNIFFED_TOO_LITTLE,
	SNIFFED_TLS,
	SNIFFED_HTTP,
	SNIFFED_OTHER
};

/*
 * Says TLS or HTTP for whatever a lenient server might take as such, so that
 * the strict parsers get to refuse it. `start` is not empty.
 */
enum sniffed sniff_protocol(struct span start);

/* Says TLS if the record at `start` begins a ClientHello in the clear. */
enum sniffed sniff_second_hello(struct span start);

#endif
