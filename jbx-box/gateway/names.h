/*
 * Keeping one connection to the names of --allow-host, since many sites may
 * share an address. Pure.
 *
 * A TLS ClientHello, and the head of each plain HTTP request, is held until
 * every name in it is found on the list. Other protocols name no host, and pass
 * unread. Nothing is decrypted, so a name inside TLS is not seen.
 */
#ifndef JBX_BOX_GATEWAY_NAMES_H
#define JBX_BOX_GATEWAY_NAMES_H

#include "common/wire/http.h"
#include "jbx-box/gateway/access.h"
#include "jbx-box/gateway/dns.h"

/* The silence after which bytes too few to show their protocol are let on. */
#define NAMES_SNIFF_MS 50

/* The silence after which half a hello or half a request's head is refused. */
#define NAMES_STALL_MS 30000

enum names_stage {
	NAMES_START,
	NAMES_HELLO,
	NAMES_AFTER_HELLO, /* the server may ask for another */
	NAMES_HEAD,
	NAMES_BODY,
	NAMES_DONE
};

/* Starts as all zeros but for `access`, which is read anew for each name. */
struct name_check {
	const struct access *access;
	enum names_stage stage;
	struct buf held; /* between calls, little more than a head or a hello */
	size_t passed;   /* of what is held, after NAMES_SNIFF_MS */
	struct http_body body;
	bool may_switch; /* to another protocol, after this request */
	char name[DNS_NAME_MAX + 1]; /* that was refused, or "" */
};

/*
 * Take the client's next bytes, and append to `out` what may go on. `in` is
 * empty if the client has ended, or been silent for names_wait_ms(). After a
 * denial, nothing in `out` is to be sent.
 */
enum denial names_take(
    struct name_check *check, struct span in, struct buf *out);

/* 0 if the client may be silent for ever. */
unsigned int names_wait_ms(const struct name_check *check);
void names_free(struct name_check *check);

#endif
