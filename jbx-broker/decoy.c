#include "jbx-broker/decoy.h"

#include <sys/socket.h>

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-broker/authority.h"

#define SERVER_FD 3

/* A trial's request comes in one record. */
static void
answer(SSL *ssl, const char *key)
{
	autobuf struct buf response = { 0 };
	char request[KIB(4)] = "";

	if (SSL_read(ssl, request, sizeof(request) - 1) <= 0)
		return;
	buf_printf(&response, "HTTP/1.1 %s\r\n\r\n%s",
	    strstr(request, key) != NULL ? "200 OK" : "401 Unauthorized",
	    request);
	SSL_write(ssl, response.data, (int)response.len);
	SSL_shutdown(ssl);
}

int
decoy_main(int argc, char **argv)
{
	SSL_CTX *context = xcheck(SSL_CTX_new(TLS_server_method()));
	struct pollfd listener = { LISTEN_FD, POLLIN };
	autobuf struct buf certificate = { 0 };
	struct keyring keyring = { .count = 1 };
	struct authority authority;
	struct cursor in;
	struct span pem;

	if (argc != 3)
		fatal_usage("this role is for `jailbox box verify` to run");
	strlist_add(&keyring.keys[0].hosts, argv[1]);
	authority_make(&authority, &keyring);
	authority_put(&certificate, &authority);
	in = cursor_over(buf_span(&certificate));
	pem = cursor_bytes(&in, certificate.len);
	if (!write_all(IPC_FD, pem.data, pem.len) || close(IPC_FD) == -1)
		_exit(EXIT_FAILURE);
	while (poll(&listener, 1, -1) == 1) {
		autoclose const int fd = accept(LISTEN_FD, NULL, NULL);
		SSL *ssl = xcheck(SSL_new(context));

		authority_certify(&authority, ssl, argv[1]);
		if (SSL_set_fd(ssl, fd) == 1 && SSL_accept(ssl) == 1)
			answer(ssl, argv[2]);
		SSL_free(ssl);
	}
	_exit(EXIT_FAILURE);
}

int
ask_main(int argc, char **argv)
{
	SSL *ssl = xcheck(SSL_new(xcheck(SSL_CTX_new(TLS_client_method()))));
	char part[KIB(4)];
	int len;

	if (argc != 3)
		fatal_usage("this role is for `jailbox box verify` to run");
	if (SSL_set_fd(ssl, SERVER_FD) == 1 &&
	    SSL_set_tlsext_host_name(ssl, argv[1]) == 1 &&
	    SSL_connect(ssl) == 1 &&
	    SSL_write(ssl, argv[2], (int)strlen(argv[2])) > 0)
		while ((len = SSL_read(ssl, part, sizeof(part))) > 0 &&
		    write_all(STDOUT_FILENO, part, (size_t)len))
			continue;
	_exit(EXIT_SUCCESS);
}
