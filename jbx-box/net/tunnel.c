#include "jbx-box/net/tunnel.h"

#include <event2/event.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "jbx-box/net/sockets.h"

#define CHUNK KIB(128)

struct direction {
	struct tunnel *tunnel;
	int from;
	int to;
	struct event *readable;
	struct event *writable;
	struct buf held;
	size_t sent; /* of what is held */
	bool ended;
};

struct tunnel {
	struct direction ways[2]; /* from the client, and from the server */
	struct tunnels *open;
	LIST_ENTRY(tunnel) link;
	bool silent; /* since its client was probed */
	bool given_up;

	const struct tunnel_filter *filter; /* or NULL */
	void *filter_arg;
	struct event *filter_timer;
	unsigned int filter_wait_ms;
};

static void
release_filter(struct tunnel *tunnel)
{
	if (tunnel->filter == NULL)
		return;
	tunnel->filter->release(tunnel->filter_arg);
	event_free(tunnel->filter_timer);
	tunnel->filter = NULL;
}

static bool
is_filtered(const struct direction *way)
{
	return way->tunnel->filter != NULL && way == &way->tunnel->ways[0];
}

static void
finish(struct tunnel *tunnel, bool orderly)
{
	for (size_t i = 0; i < nitems(tunnel->ways); i++) {
		event_free(tunnel->ways[i].readable);
		event_free(tunnel->ways[i].writable);
		buf_free(&tunnel->ways[i].held);
	}
	for (size_t i = 0; i < nitems(tunnel->ways); i++) {
		if (orderly || tunnel->given_up)
			close(tunnel->ways[i].from);
		else
			socket_abort(tunnel->ways[i].from);
	}
	release_filter(tunnel);
	LIST_REMOVE(tunnel, link);
	tunnel->open->count--;
	free(tunnel);
}

/* Shutting down a socket that is still connecting would abandon it. */
static void
pass_end(struct direction *way)
{
	struct tunnel *tunnel = way->tunnel;

	shutdown(way->to, SHUT_WR);
	way->ended = true;
	if (tunnel->ways[0].ended && tunnel->ways[1].ended)
		finish(tunnel, true);
	else if (way == &tunnel->ways[0])
		socket_probe(way->from); /* or NAT forgets it in a minute */
}

static void
await_input(struct direction *way)
{
	const struct tunnel *tunnel = way->tunnel;
	const struct timeval wait = interval_ms(tunnel->filter_wait_ms);

	event_add(way->readable, NULL);
	if (is_filtered(way) && tunnel->filter_wait_ms > 0)
		evtimer_add(tunnel->filter_timer, &wait);
}

static void
on_writable(evutil_socket_t fd, short what, void *arg)
{
	struct direction *way = arg;
	ssize_t n;

	(void)what;
	way->tunnel->silent = false;
	if (way->held.len == 0) {
		pass_end(way);
		return;
	}
	n = write(fd, way->held.data + way->sent, way->held.len - way->sent);
	if (n == -1 && !try_again()) {
		finish(way->tunnel, false);
	} else if ((way->sent += n > 0 ? (size_t)n : 0) < way->held.len) {
		event_add(way->writable, NULL);
	} else {
		buf_free(&way->held);
		await_input(way);
	}
}

/* Write `data`, or hold what does not fit. No data is the end of file. */
static void
pass(struct direction *way, struct span data)
{
	ssize_t sent = data.len > 0 ? write(way->to, data.data, data.len) : 0;

	if (sent == -1 && !try_again()) {
		finish(way->tunnel, false);
		return;
	}
	if (sent > 0 && (size_t)sent == data.len) {
		if (is_filtered(way))
			await_input(way);
		return;
	}
	sent = sent > 0 ? sent : 0;
	buf_add(&way->held, data.data + sent, data.len - (size_t)sent);
	way->sent = 0;
	event_del(way->readable);
	event_add(way->writable, NULL);
}

/* An end of file that has to wait for what the filter held is read again. */
static void
pass_filtered(struct tunnel *tunnel, struct span in, bool ended)
{
	static struct buf out; /* kept, to spare an allocation for each read */

	out.len = 0;
	evtimer_del(tunnel->filter_timer);
	if (!tunnel->filter->take(
		tunnel->filter_arg, in, &out, &tunnel->filter_wait_ms)) {
		finish(tunnel, false);
		return;
	}
	if (tunnel->filter->is_done(tunnel->filter_arg))
		release_filter(tunnel);
	if (out.len > 0 || ended)
		pass(&tunnel->ways[0], buf_span(&out));
	else
		await_input(&tunnel->ways[0]);
}

static void
on_filter_timer(evutil_socket_t fd, short what, void *tunnel)
{
	(void)fd;
	(void)what;
	pass_filtered(tunnel, span_of(""), false);
}

static void
on_readable(evutil_socket_t fd, short what, void *arg)
{
	static uint8_t chunk[CHUNK];
	struct direction *way = arg;
	const ssize_t len = read(fd, chunk, sizeof(chunk));

	(void)what;
	if (len == -1 && try_again())
		return;
	way->tunnel->silent = false;
	if (len == -1)
		finish(way->tunnel, false);
	else if (is_filtered(way))
		pass_filtered(way->tunnel, SPAN(chunk, (size_t)len), len == 0);
	else
		pass(way, SPAN(chunk, (size_t)len));
}

struct tunnel *
tunnel_start(
    struct event_base *base, int client, int server, struct tunnels *open)
{
	struct tunnel *tunnel = xcalloc(1, sizeof(*tunnel));

	tunnel->open = open;
	LIST_INSERT_HEAD(&open->list, tunnel, link);
	open->count++;
	tunnel->ways[0] = (struct direction){ tunnel, client, server };
	tunnel->ways[1] = (struct direction){ tunnel, server, client };
	for (size_t i = 0; i < nitems(tunnel->ways); i++) {
		struct direction *way = &tunnel->ways[i];

		way->readable = xcheck(event_new(
		    base, way->from, EV_READ | EV_PERSIST, on_readable, way));
		way->writable = xcheck(
		    event_new(base, way->to, EV_WRITE, on_writable, way));
		event_add(way->readable, NULL);
	}
	return tunnel;
}

void
tunnel_set_filter(
    struct tunnel *tunnel, const struct tunnel_filter *filter, void *arg)
{
	tunnel->filter = filter;
	tunnel->filter_arg = arg;
	tunnel->filter_timer = xcheck(evtimer_new(
	    event_get_base(tunnel->ways[0].readable), on_filter_timer, tunnel));
}

void
tunnel_give_up(struct tunnel *tunnel, int ends[2])
{
	tunnel->given_up = true;
	for (size_t i = 0; i < nitems(tunnel->ways); i++)
		ends[i] = tunnel->ways[i].from;
}

/* Asked of the kernel, since an end of file may wait behind unsent bytes. */
static bool
client_shows(const struct tunnel *tunnel, short event)
{
	struct pollfd client = { tunnel->ways[0].from, event };

	return poll(&client, 1, 0) == 1;
}

bool
tunnels_probe(struct tunnels *open)
{
	struct tunnel *tunnel;
	bool any = false;

	LIST_FOREACH (tunnel, &open->list, link) {
		tunnel->silent = client_shows(tunnel, POLLRDHUP);
		if (tunnel->silent)
			socket_probe(tunnel->ways[0].from);
		any |= tunnel->silent;
	}
	return any;
}

static bool
client_is_gone(const struct tunnel *tunnel)
{
	return client_shows(tunnel, POLLHUP);
}

static bool
is_silent(const struct tunnel *tunnel)
{
	return tunnel->silent;
}

static bool
finish_each(struct tunnels *open, bool (*matches)(const struct tunnel *))
{
	const size_t before = open->count;
	struct tunnel *next;

	for (struct tunnel *t = LIST_FIRST(&open->list); t != NULL; t = next) {
		next = LIST_NEXT(t, link);
		if (matches(t))
			finish(t, false);
	}
	return open->count < before;
}

void
tunnels_reclaim(struct tunnels *open)
{
	if (!finish_each(open, client_is_gone))
		finish_each(open, is_silent);
}
