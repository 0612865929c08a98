#include "jbx-relayc/net/fetch.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdlib.h>

#include "jbx-relayc/net/dial.h"

struct fetch {
	struct url url;
	struct buf request;
	size_t max_response;
	bool upgrade;
	struct dial *dial;
	struct bufferevent *stream;
	struct event *deadline;
	uint64_t expires;
	struct error error; /* what to report at the deadline */

	struct buf head_text; /* empty until the head is whole */
	struct http_head head;
	struct http_body decoder;
	struct buf body;

	void (*done)(void *, const struct fetch_response *);
	void *arg;
};

void
fetch_cancel(struct fetch *fetch)
{
	if (fetch == NULL)
		return;
	dial_cancel(fetch->dial);
	if (fetch->stream != NULL)
		bufferevent_free(fetch->stream);
	event_free(fetch->deadline);
	buf_free(&fetch->request);
	buf_free(&fetch->head_text);
	buf_free(&fetch->body);
	free(fetch);
}

static void
finish(struct fetch *fetch, const char *error)
{
	struct fetch_response response = { .error = error,
		.head = fetch->head,
		.body = buf_span(&fetch->body) };

	if (fetch->upgrade && error == NULL) {
		response.stream = fetch->stream;
		fetch->stream = NULL;
	}
	fetch->done(fetch->arg, &response);
	fetch_cancel(fetch);
}

static void
give_up(struct fetch *fetch, const char *what)
{
	fail(&fetch->error, "%s %s", fetch->url.authority, what);
	finish(fetch, fetch->error.text);
}

/* Take the final head off `in`, passing over any that is only informational. */
static enum http_progress
take_head(struct fetch *fetch, struct cursor *in)
{
	enum http_progress progress;
	struct http_head head;
	struct span text;

	do {
		progress = http_parse_response(&head, in->rest);
		if (progress != HTTP_COMPLETE)
			return progress;
		text = cursor_raw(in, head.size);
	} while (head.status < 200 && !fetch->upgrade);

	buf_add_span(&fetch->head_text, text);
	fetch->head = head;
	fetch->head.fields.data =
	    fetch->head_text.data + (head.fields.data - text.data);
	return fetch->upgrade ?
	    HTTP_COMPLETE :
	    http_body_begin(&fetch->decoder, &head, fetch->max_response);
}

static void
on_data(struct bufferevent *stream, void *arg)
{
	struct fetch *fetch = arg;
	struct evbuffer *input = bufferevent_get_input(stream);
	const size_t len = evbuffer_get_length(input);
	struct cursor in = cursor_over(SPAN(evbuffer_pullup(input, -1), len));
	enum http_progress progress = HTTP_INCOMPLETE;

	if (fetch->head_text.len == 0)
		progress = take_head(fetch, &in);
	if (fetch->head_text.len > 0 && progress == HTTP_INCOMPLETE)
		progress = http_body_decode(&fetch->decoder, &in, &fetch->body);
	evbuffer_drain(input, len - in.rest.len);

	if (progress == HTTP_COMPLETE)
		finish(fetch, NULL);
	else if (progress == HTTP_TOO_LARGE)
		give_up(fetch, "sent too large an answer; check the URL");
	else if (progress == HTTP_MALFORMED)
		give_up(fetch, "did not answer in HTTP; check the URL");
}

static void
on_closed(maybe_unused struct bufferevent *stream, short what, void *arg)
{
	struct fetch *fetch = arg;

	if ((what & BEV_EVENT_EOF) && fetch->head_text.len > 0 &&
	    fetch->decoder.stage == HTTP_BODY_UNTIL_CLOSE)
		finish(fetch, NULL);
	else if (fetch->url.tls || fetch->head_text.len > 0)
		give_up(fetch, "closed the connection before it had answered");
	else
		give_up(fetch,
		    "closed the connection without an answer; check the URL, which may need https://");
}

static void
on_deadline(maybe_unused int fd, maybe_unused short what, void *arg)
{
	struct fetch *fetch = arg;

	finish(fetch, fetch->error.text);
}

static void
on_dialled(void *arg, struct bufferevent *stream, const char *error)
{
	struct fetch *fetch = arg;
	const uint64_t now = now_ms();
	const struct timeval left =
	    interval_ms(fetch->expires > now ? fetch->expires - now : 0);

	fetch->dial = NULL;
	if (stream == NULL) {
		finish(fetch, error);
		return;
	}
	fetch->stream = stream;
	fail(&fetch->error, "%s did not answer in time", fetch->url.authority);
	if (!fetch->upgrade)
		evtimer_add(fetch->deadline, &left);
	bufferevent_setcb(stream, on_data, NULL, on_closed, fetch);
	bufferevent_write(stream, fetch->request.data, fetch->request.len);
	bufferevent_enable(stream, EV_READ);
	buf_free(&fetch->request);
}

static bool
put_request(
    struct buf *out, const struct fetch_request *request, struct error *error)
{
	buf_printf(out, "%s %s%s HTTP/1.1\r\n",
	    request->upgrade ? "GET" : "POST", request->url->prefix,
	    request->path);
	for (size_t i = 0; i < request->nfields; i++) {
		const struct fetch_field *field = &request->fields[i];

		if (!http_put_field(out, field->name, field->value))
			return fail(error,
			    "the value for %s holds a control character; remove it",
			    field->name);
	}
	buf_printf(out,
	    "Host: %s\r\nUser-Agent: " PACKAGE_NAME "/" PACKAGE_VERSION "\r\n",
	    request->url->authority);
	if (request->upgrade)
		buf_add_str(out, "Connection: Upgrade\r\n\r\n");
	else
		buf_printf(out,
		    "Connection: close\r\nContent-Length: %zu\r\n\r\n",
		    request->body.len);
	buf_add_span(out, request->body);
	return true;
}

struct fetch *
fetch_start(struct net *net, const struct fetch_request *request,
    void (*done)(void *, const struct fetch_response *), void *arg)
{
	struct fetch *fetch = xcalloc(1, sizeof(*fetch));

	fetch->url = *request->url;
	fetch->max_response = request->max_response;
	fetch->upgrade = request->upgrade;
	fetch->expires = now_ms() + request->timeout_ms;
	fetch->deadline = xcheck(evtimer_new(net->base, on_deadline, fetch));
	fetch->done = done;
	fetch->arg = arg;
	if (put_request(&fetch->request, request, &fetch->error))
		fetch->dial = dial_start(
		    net, request->url, request->timeout_ms, on_dialled, fetch);
	else
		event_active(fetch->deadline, EV_TIMEOUT, 0);
	return fetch;
}
