/* The front as a process: its walls, its certificate and its listener. */
#include <sys/resource.h>
#include <sys/socket.h>

#include <errno.h>
#include <event2/event.h>
#include <openssl/err.h>
#include <sodium.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/confine/confine.h"
#include "jbx-relayd/front/request.h"

#define LIMIT_CONNECTIONS 65536

/* Per turn. Each may evict a connection, which closes only after the turn. */
#define ACCEPTS 16
#define SPARE_DESCRIPTORS (ACCEPTS + 16)

/* When the system is out of descriptors or memory. */
#define ACCEPT_PAUSE_MS 100

struct listener {
	struct front *front;
	struct event *readable;
	struct event *pause;
};

static void
on_connection(evutil_socket_t fd, maybe_unused short what, void *arg)
{
	const struct timeval pause = interval_ms(ACCEPT_PAUSE_MS);
	const struct listener *listener = arg;

	for (int i = 0; i < ACCEPTS; i++) {
		union address peer = { 0 };
		socklen_t len = sizeof(peer);
		const int client =
		    accept4(fd, &peer.any, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (client != -1) {
			request_accept(listener->front, client, &peer);
			continue;
		}
		if (errno != EAGAIN && errno != ECONNABORTED) {
			event_del(listener->readable);
			evtimer_add(listener->pause, &pause);
		}
		return;
	}
}

static void
on_pause_over(maybe_unused int fd, maybe_unused short what, void *arg)
{
	const struct listener *listener = arg;

	event_add(listener->readable, NULL);
}

static size_t
raise_capacity(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == -1)
		fatal("cannot read the limit on open files");
	limit.rlim_cur =
	    limit.rlim_max < LIMIT_CONNECTIONS + SPARE_DESCRIPTORS ?
	    limit.rlim_max :
	    LIMIT_CONNECTIONS + SPARE_DESCRIPTORS;
	if (limit.rlim_cur < 2 * SPARE_DESCRIPTORS ||
	    setrlimit(RLIMIT_NOFILE, &limit) == -1)
		fatal("too few open files are allowed; raise `ulimit -Hn`");
	return (size_t)limit.rlim_cur - SPARE_DESCRIPTORS;
}

/* The empty password keeps OpenSSL from asking for one. */
static void
use_certificates(SSL_CTX *tls, struct span pem)
{
	BIO *in = xcheck(BIO_new_mem_buf(pem.data, (int)pem.len));
	X509 *certificate = PEM_read_bio_X509_AUX(in, NULL, NULL, (void *)"");

	if (certificate == NULL)
		fatal("--cert: no certificate in the file; give one in PEM");
	if (SSL_CTX_use_certificate(tls, certificate) != 1)
		fatal("--cert: %s; get another certificate",
		    ERR_reason_error_string(ERR_peek_last_error()));
	X509_free(certificate);
	while ((certificate = PEM_read_bio_X509(in, NULL, NULL, (void *)"")) !=
	    NULL)
		if (SSL_CTX_add0_chain_cert(tls, certificate) != 1)
			fatal("--cert: a certificate of the chain is unusable");
	BIO_free(in);
}

static void
use_key(SSL_CTX *tls, struct span pem)
{
	BIO *in = xcheck(BIO_new_mem_buf(pem.data, (int)pem.len));
	EVP_PKEY *key = PEM_read_bio_PrivateKey(in, NULL, NULL, (void *)"");

	if (key == NULL)
		fatal("--key: no private key in the file; give one in PEM, "
		      "with no password");
	if (SSL_CTX_use_PrivateKey(tls, key) != 1 ||
	    SSL_CTX_check_private_key(tls) != 1)
		fatal(
		    "--key is not the key of the first certificate in --cert");
	EVP_PKEY_free(key);
	BIO_free(in);
}

static SSL_CTX *
make_tls(struct span certificates, struct span key)
{
	SSL_CTX *tls;

	if (certificates.len == 0)
		return NULL;
	tls = SSL_CTX_new(TLS_server_method());
	if (tls == NULL ||
	    (SSL_CTX_get_min_proto_version(tls) < TLS1_2_VERSION &&
		SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) != 1))
		fatal(
		    "cannot start TLS; check the system's OpenSSL configuration");
	SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_mode(tls,
	    SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
		SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	use_certificates(tls, certificates);
	use_key(tls, key);
	ERR_clear_error();
	return tls;
}

/* The caller frees public_url and tls. */
static void
receive_settings(struct front_settings *settings)
{
	struct msg msg = { 0 };
	const bool received = msg_receive(IPC_FD, &relayd_protocol, &msg);
	struct cursor in = cursor_over(buf_span(&msg.body));
	const struct span certificates = cursor_bytes(&in, LIMIT_PEM);
	const struct span key = cursor_bytes(&in, LIMIT_PEM);

	settings->public_url = xstrdup(cursor_string(&in, LIMIT_URL));
	settings->behind_proxy = cursor_bool(&in);
	settings->rates.second = cursor_u32(&in);
	settings->rates.minute = cursor_u32(&in);
	settings->timeout_ms = cursor_u32(&in);
	if (!received || msg.type != MSG_FRONT_START || !cursor_end(&in))
		exit(EXIT_FAILURE);
	settings->tls = make_tls(certificates, key);
	sodium_memzero(msg.body.data, msg.body.len);
	buf_free(&msg.body);
}

int
front_main(void)
{
	struct front_settings settings = { .capacity = raise_capacity() };
	struct event_base *base = xcheck(event_base_new());
	autobuf struct buf ready = { 0 };
	struct listener listener;

	/* Both processes get these; the controller says when to stop. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	if (sodium_init() == -1)
		fatal("cannot start libsodium");
	OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, NULL);
	buf_put_u32(&ready, confine(&(struct confinement){ ROLE_FRONT }));
	receive_settings(&settings);
	if (!msg_send(IPC_FD, MSG_READY, 0, &ready))
		return EXIT_FAILURE;

	listener = (struct listener){ front_new(base, IPC_FD, &settings),
		xcheck(event_new(base, LISTEN_FD, EV_READ | EV_PERSIST,
		    on_connection, &listener)),
		xcheck(evtimer_new(base, on_pause_over, &listener)) };
	event_add(listener.readable, NULL);
	event_base_dispatch(base);

	event_free(listener.readable);
	event_free(listener.pause);
	front_free(listener.front);
	SSL_CTX_free(settings.tls);
	free((char *)settings.public_url);
	event_base_free(base);
	return EXIT_SUCCESS;
}
