#include "regress/unit/unit.h"

#include <sys/socket.h>

#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/wire/address.h"
#include "jbx-relayc/net/fetch.h"

#define PATIENCE_MS 60000

/* One request to a server on loopback that says `reply` and hangs up. */
struct exchange {
	const char *key;
	const char *reply; /* NULL: the server never picks up */
	struct event_base *base;
	struct buf request;
	struct buf outcome;
};

static void
on_request(evutil_socket_t fd, short what, void *arg)
{
	struct exchange *exchange = arg;
	const ssize_t len =
	    read(fd, buf_reserve(&exchange->request, KIB(1)), KIB(1));

	(void)what;
	assert_true(len > 0);
	exchange->request.len += (size_t)len;
	assert_true(write_all(fd, exchange->reply, strlen(exchange->reply)));
	close(fd);
}

static void
on_caller(evutil_socket_t listener, short what, void *arg)
{
	const struct exchange *exchange = arg;

	(void)what;
	event_base_once(exchange->base, accept(listener, NULL, NULL), EV_READ,
	    on_request, arg, NULL);
}

static void
on_done(void *arg, const struct fetch_response *response)
{
	struct exchange *exchange = arg;
	struct span note;

	event_base_loopexit(exchange->base, NULL);
	if (response->error != NULL) {
		buf_add_str(&exchange->outcome, response->error);
		return;
	}
	buf_printf(&exchange->outcome, "%u ", response->head.status);
	if (http_get_field(&response->head, "Note", &note))
		buf_add_span(&exchange->outcome, note);
	buf_add_span(&exchange->outcome, response->body);
}

static struct url
listen_on_loopback(int listener)
{
	autofree char *text = NULL;
	union address address;
	struct error error;
	struct url url;
	socklen_t len;

	assert_true(address_parse(&address, "127.0.0.1"));
	len = address_with_port(&address, 0);
	assert_int_equal(bind(listener, &address.any, len), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(getsockname(listener, &address.any, &len), 0);
	text =
	    xasprintf("http://127.0.0.1:%u/api/", ntohs(address.v4.sin_port));
	assert_true(url_parse(&url, text, &error));
	return url;
}

static void
run(struct exchange *exchange)
{
	autoclose const int listener = socket(AF_INET, SOCK_STREAM, 0);
	const struct url url = listen_on_loopback(listener);
	const struct fetch_request request = { .url = &url,
		.path = "/scan",
		.fields = &(struct fetch_field){ "Key", exchange->key },
		.nfields = 1,
		.body = span_of("{}"),
		.max_response = 8,
		.timeout_ms = exchange->reply != NULL ? PATIENCE_MS : 20 };
	struct net *net;

	exchange->base = event_base_new();
	net = net_new(exchange->base);
	if (exchange->reply != NULL)
		event_base_once(exchange->base, listener, EV_READ, on_caller,
		    exchange, NULL);
	fetch_start(net, &request, on_done, exchange);
	assert_int_equal(exchange->outcome.len, 0);
	event_base_dispatch(exchange->base);
	net_free(net);
	event_base_free(exchange->base);
}

TEST(each_reply_has_its_outcome)
{
	static const char *const cases[][3] = {
		{ "k",
		    "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 429 Slow\r\nNote: n\r\nContent-Length: 2\r\n\r\nhi",
		    "429 nhi" },
		{ "k", "HTTP/1.0 200 OK\r\n\r\nall", "200 all" },
		{ "k",
		    "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
		    "200 hi" },
		{ "k", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhi",
		    "closed the connection" },
		{ "k", "HTTP/1.0 200 OK\r\n\r\nnine long", "too large" },
		{ "k", "220 mail\r\n", "not answer in HTTP" },
		{ "k", NULL, "in time" },
		{ "k\r\nA: b", NULL, "Key holds a control character" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		struct exchange exchange = { cases[i][0], cases[i][1] };

		run(&exchange);
		if (strstr(buf_cstr(&exchange.outcome), cases[i][2]) == NULL)
			fail_msg(
			    "case %zu: %s", i, buf_cstr(&exchange.outcome));
		if (exchange.reply != NULL) {
			const char *sent = buf_cstr(&exchange.request);

			assert_ptr_equal(sent,
			    strstr(
				sent, "POST /api/scan HTTP/1.1\r\nKey: k\r\n"));
			assert_non_null(
			    strstr(sent, "Content-Length: 2\r\n\r\n{}"));
		}
		buf_free(&exchange.request);
		buf_free(&exchange.outcome);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_reply_has_its_outcome),
	};

	signal(SIGPIPE, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
