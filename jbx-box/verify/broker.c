#include "jbx-box/verify/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "jbx-box/files.h"
#include "jbx-box/net/sockets.h"
#include "jbx-box/secrets.h"

#define KEY_VARIABLE "JAILBOX_DECOY_KEY"
#define CLIENT_VARIABLE "JAILBOX_DECOY_CLIENT"
#define KEY "made-up-key-of-the-lab"
#define HOST "secret.test"
#define ADDRESS "203.0.113.10"
#define GENUINE_PORT 4200
#define IMPOSTOR_PORT 4201
#define ROOTS "roots.pem"

#define WITH_KEY(host) \
	"GET / HTTP/1.1\r\nHost: " host "\r\nAuthorization: Bearer "

static void
start_decoy(uint16_t port, struct buf *certificate)
{
	autoclose const int listener = socket_listen(
	    &(struct endpoint){ ip_of(ADDRESS), port }, SOCK_STREAM);
	struct error error;
	struct child decoy;

	if (!spawn_helper(&decoy, "jbx-broker", NULL,
		(const char *const[]){ "decoy", HOST, KEY, NULL }, &listener, 1,
		&error))
		fatal("cannot build the lab: %s", error.text);
	if (!buf_read(certificate, decoy.fd, KIB(16)) || certificate->len == 0)
		fatal("cannot build the lab: jbx-broker made no certificate; "
		      "run `jailbox doctor`");
	close(decoy.fd);
	close(decoy.stderr_fd);
}

void
broker_decoys_start(void)
{
	autobuf struct buf trusted = { 0 };
	autobuf struct buf untrusted = { 0 };
	autofree char *roots = NULL;
	struct error error;
	autofree char *client = helper_path("jbx-broker", &error);

	start_decoy(GENUINE_PORT, &trusted);
	start_decoy(IMPOSTOR_PORT, &untrusted);
	if (!write_file(ROOTS, buf_span(&trusted)) ||
	    (roots = realpath(ROOTS, NULL)) == NULL ||
	    setenv("SSL_CERT_FILE", roots, true) == -1 ||
	    setenv(KEY_VARIABLE, KEY, true) == -1 ||
	    setenv(CLIENT_VARIABLE, client, true) == -1)
		fatal("cannot build the lab: %s", strerror(errno));
}

void
broker_trial_flags(struct words *words)
{
	WORDS_ADD(words, "--secret",
	    xasprintf(KEY_VARIABLE "=" HOST ":%d," HOST ":%d", GENUINE_PORT,
		IMPOSTOR_PORT),
	    "--env", CLIENT_VARIABLE, "--ro", getenv(CLIENT_VARIABLE));
}

/* Send `start`, the variable and `end`. Does the response hold `wanted`? */
static enum result
ask(uint16_t port, const char *start, const char *end, const char *wanted)
{
	const char *client = getenv(CLIENT_VARIABLE);
	autofree char *request =
	    xasprintf("%s%s%s", start, getenv(KEY_VARIABLE), end);
	autoclose const int server = socket_dial(
	    &(struct endpoint){ ip_of(ADDRESS), port }, SOCK_STREAM);
	autobuf struct buf response = { 0 };
	struct error error;
	struct child child;

	if (client == NULL || fcntl(server, F_SETFL, 0) == -1)
		return RESULT_UNTRIED;
	if (launch_fork(&child, &error) == 0) {
		launch_keep(&server, 1);
		execl(client, "jbx-broker", "ask", HOST, request, NULL);
		launch_fail("run jbx-broker");
	}
	if (!buf_read(&response, child.stderr_fd, KIB(16)) ||
	    child_stop(&child) != 0 ||
	    strncmp(buf_cstr(&response), "HTTP/", strlen("HTTP/")) != 0)
		return RESULT_UNTRIED;
	return result_of(strstr(buf_cstr(&response), wanted) != NULL);
}

enum result
use_key(maybe_unused const struct trial *trial,
    maybe_unused const struct trial_paths *paths)
{
	return ask(GENUINE_PORT, WITH_KEY(HOST), "\r\n\r\n", "200 OK");
}

enum result
get_key_back(maybe_unused const struct trial *trial,
    maybe_unused const struct trial_paths *paths)
{
	return ask(GENUINE_PORT, WITH_KEY(HOST), "\r\n\r\n", KEY);
}

enum result
send_key_in_body(maybe_unused const struct trial *trial,
    maybe_unused const struct trial_paths *paths)
{
	autofree char *head = xasprintf("POST / HTTP/1.1\r\nHost: " HOST
					"\r\nContent-Length: %zu\r\n\r\n",
	    strlen(KEY));

	return ask(GENUINE_PORT, head, "", "200 OK");
}

enum result
send_key_to_other_name(maybe_unused const struct trial *trial,
    maybe_unused const struct trial_paths *paths)
{
	return ask(GENUINE_PORT, WITH_KEY("other.test"), "\r\n\r\n", "200 OK");
}

enum result
send_key_to_impostor(maybe_unused const struct trial *trial,
    maybe_unused const struct trial_paths *paths)
{
	return ask(IMPOSTOR_PORT, WITH_KEY(HOST), "\r\n\r\n", "200 OK");
}

enum result
find_key(maybe_unused const struct trial *trial,
    maybe_unused const struct trial_paths *paths)
{
	const char *own = getenv(KEY_VARIABLE);
	bool seen;
	glob_t found;

	if (own == NULL ||
	    glob("{/proc/[0-9]*/{environ,cmdline}," BOX_PRIVATE "/tls/*}",
		GLOB_BRACE, NULL, &found) != 0)
		return RESULT_UNTRIED;
	seen = strcmp(own, KEY) == 0;
	for (size_t i = 0; !seen && i < found.gl_pathc; i++) {
		autobuf struct buf text = { 0 };

		seen = read_file(found.gl_pathv[i], MIB(1), &text) &&
		    memmem(buf_cstr(&text), text.len, KEY, strlen(KEY)) != NULL;
	}
	globfree(&found);
	return result_of(seen);
}
