#include "jbx-relayc/sovguard/client.h"

#include <sys/param.h>
#include <sys/queue.h>

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/limits.h"
#include "common/wire/address.h"
#include "jbx-relayc/net/fetch.h"
#include "jbx-relayc/sovguard/api.h"
#include "jbx-relayc/sovguard/breaker.h"
#include "jbx-relayc/sovguard/envelope.h"

#define TIMEOUT_MS 5000
#define RESPONSE_MAX MIB(1)
#define FETCHES_MAX 4
#define JOBS_MAX 256
#define QUEUED_MAX MIB(128)

/* The wait after a 429, in seconds, as far as Retry-After may choose it. */
#define PAUSE_MIN 1
#define PAUSE_DEFAULT 5
#define PAUSE_MAX 600

struct job {
	TAILQ_ENTRY(job) link;
	struct sovguard_client *client;
	uint32_t id;
	uint64_t deadline;
	struct fetch *fetch;

	char *path; /* of a scan; NULL for a report */
	bool runs_on_host;
	struct buf content; /* a file's text, or a report's whole body */
	struct span unsent;
	struct span after; /* what will be unsent if this fetch succeeds */
	struct verdict verdict;
};

struct sovguard_client {
	struct net *net;
	sovguard_answer_fn *answer;
	void *arg;

	struct url url;
	char *key; /* NULL until the settings are accepted */
	bool encrypted;
	struct envelope_key envelope_key;

	TAILQ_HEAD(, job) jobs;
	size_t njobs;
	size_t queued; /* bytes of content */
	size_t fetches;
	struct event *timer;
	uint64_t paused_until;
	struct breaker breaker;
	struct error last_failure;
};

static void advance(struct sovguard_client *client);

static void
job_free(struct sovguard_client *client, struct job *job)
{
	TAILQ_REMOVE(&client->jobs, job, link);
	client->njobs--;
	client->queued -= job->content.len;
	client->fetches -= job->fetch != NULL;
	fetch_cancel(job->fetch);
	free(job->path);
	buf_free(&job->content);
	strlist_free(&job->verdict.flags);
	free(job);
}

static void
job_succeed(struct job *job)
{
	const struct strlist *flags = &job->verdict.flags;
	struct sovguard_client *client = job->client;
	autobuf struct buf detail = { 0 };

	for (size_t i = 0; i < flags->count; i++)
		buf_printf(&detail, "%s%s", i > 0 ? ", " : "", flags->items[i]);
	client->answer(client->arg, job->id, SOVGUARD_OK, job->verdict.score,
	    buf_cstr(&detail));
	job_free(client, job);
}

/* A chunk that was blocked settles it, whatever became of the rest. */
static void
job_fail(struct job *job, enum sovguard_outcome outcome, const char *why)
{
	struct sovguard_client *client = job->client;

	if (job->verdict.score >= SCORE_BLOCK) {
		job_succeed(job);
		return;
	}
	client->answer(client->arg, job->id, outcome, job->verdict.score, why);
	job_free(client, job);
}

static uint64_t
pause_ms(const struct http_head *head)
{
	struct span value;
	uint64_t seconds = 0;

	if (!http_get_field(head, "Retry-After", &value))
		return PAUSE_DEFAULT * 1000;
	for (size_t i = 0; i < value.len && seconds < PAUSE_MAX; i++) {
		if (value.data[i] < '0' || value.data[i] > '9')
			return PAUSE_DEFAULT * 1000;
		seconds = seconds * 10 + value.data[i] - '0';
	}
	return MAX(PAUSE_MIN, MIN(seconds, PAUSE_MAX)) * 1000;
}

static bool
take_response(
    struct job *job, const struct fetch_response *response, struct error *error)
{
	const struct sovguard_client *client = job->client;
	const unsigned int status = response->head.status;
	autobuf struct buf opened = { 0 };
	struct span body = response->body;

	if (response->error != NULL)
		return fail(error, "%s", response->error);
	if (status / 100 != 2)
		return fail(error, "%s answered with HTTP status %u%s",
		    client->url.authority, status,
		    status == 400 && client->encrypted ?
			"; check the encryption key, which only the hosted service takes" :
			"");
	if (job->path == NULL)
		return true;
	if (http_has_token(&response->head, "X-Encrypted", "true")) {
		if (!client->encrypted ||
		    !envelope_open(&opened, &client->envelope_key, body))
			return fail(error,
			    "the answer of %s cannot be decrypted; check the encryption key",
			    client->url.authority);
		body = buf_span(&opened);
	}
	return api_add_verdict(&job->verdict, body) ||
	    fail(error, "the answer of %s is not a verdict; check the URL",
		client->url.authority);
}

static void
on_response(void *arg, const struct fetch_response *response)
{
	struct job *job = arg;
	struct sovguard_client *client = job->client;
	const unsigned int status = response->head.status;
	struct error refusal;

	job->fetch = NULL;
	client->fetches--;
	if (status == 429) {
		client->paused_until = now_ms() + pause_ms(&response->head);
	} else if (status == 401 || status == 403) {
		fail(&refusal,
		    "SovGuard at %s refused the API key (HTTP status %u); correct it, or see `jailbox config show`",
		    client->url.authority, status);
		job_fail(job, SOVGUARD_KEY_REFUSED, refusal.text);
	} else if (!take_response(job, response, &client->last_failure)) {
		breaker_fail(&client->breaker, now_ms());
		job_fail(job, SOVGUARD_UNAVAILABLE, client->last_failure.text);
	} else if (job->after.len == 0) {
		job_succeed(job);
	} else {
		/* To the back, so that a large file holds up no small one. */
		job->unsent = job->after;
		TAILQ_REMOVE(&client->jobs, job, link);
		TAILQ_INSERT_TAIL(&client->jobs, job, link);
	}
	advance(client);
}

static void
send_next(struct job *job)
{
	struct sovguard_client *client = job->client;
	const struct fetch_field fields[] = {
		{ "Content-Type", "application/json" },
		{ "X-API-Key", client->key },
		{ "X-Encrypted", "true" },
	};
	autobuf struct buf plain = { 0 };
	autobuf struct buf sealed = { 0 };

	if (job->path == NULL)
		buf_add_span(&plain, job->unsent);
	else
		job->after = api_put_scan(&plain, job->path, job->runs_on_host,
		    job->unsent,
		    client->encrypted ? envelope_capacity(API_MAX_BODY) :
					API_MAX_BODY);
	if (client->encrypted)
		envelope_seal(&sealed, &client->envelope_key, buf_span(&plain));
	client->fetches++;
	job->fetch = fetch_start(client->net,
	    &(struct fetch_request){
		.url = &client->url,
		.path = job->path != NULL ? API_SCAN : API_REPORT,
		.fields = fields,
		.nfields = nitems(fields) - !client->encrypted,
		.body = buf_span(client->encrypted ? &sealed : &plain),
		.max_response = RESPONSE_MAX,
		.timeout_ms = TIMEOUT_MS,
	    },
	    on_response, job);
}

/* Is there any point in keeping the job? */
static bool
has_hope(const struct job *job, uint64_t now, struct error *error)
{
	const struct sovguard_client *client = job->client;

	if (now >= job->deadline)
		return fail(error, "the scan did not finish in time");
	if (job->fetch != NULL)
		return true;
	if (breaker_is_open(&client->breaker, now))
		return fail(error, "not asked for %d s after %d failures: %s",
		    BREAKER_OPEN_MS / 1000, BREAKER_FAILURES,
		    client->last_failure.text);
	if (client->paused_until >= job->deadline)
		return fail(error, "%s is limiting the rate of requests",
		    client->url.authority);
	return true;
}

/* Give up on, or send, all that can be; then sleep until more can. */
static void
advance(struct sovguard_client *client)
{
	const uint64_t now = now_ms();
	const bool paused = now < client->paused_until;
	uint64_t wake = paused ? client->paused_until : UINT64_MAX;
	struct job *next;
	struct error error;

	for (struct job *job = TAILQ_FIRST(&client->jobs); job != NULL;
	     job = next) {
		next = TAILQ_NEXT(job, link);
		if (!has_hope(job, now, &error)) {
			job_fail(job, SOVGUARD_UNAVAILABLE, error.text);
			continue;
		}
		wake = MIN(wake, job->deadline);
	}
	TAILQ_FOREACH (next, &client->jobs, link)
		if (!paused && next->fetch == NULL &&
		    client->fetches < FETCHES_MAX)
			send_next(next);
	evtimer_del(client->timer);
	if (wake != UINT64_MAX) {
		const struct timeval interval = interval_ms(wake - now);

		evtimer_add(client->timer, &interval);
	}
}

static void
on_timer(evutil_socket_t fd, short what, void *arg)
{
	(void)fd;
	(void)what;
	advance(arg);
}

/* Queue a job like `model`, taking its path and content. */
static void
submit(
    struct sovguard_client *client, const struct job *model, uint64_t patience)
{
	struct job *job = xmalloc(sizeof(*job));

	*job = *model;
	job->client = client;
	job->deadline = now_ms() + patience;
	job->unsent = buf_span(&job->content);
	TAILQ_INSERT_TAIL(&client->jobs, job, link);
	client->njobs++;
	client->queued += job->content.len;

	if (client->key == NULL)
		job_fail(job, SOVGUARD_KEY_REFUSED,
		    "the settings were not accepted");
	else if (job->content.len == 0)
		job_succeed(job);
	else if (client->njobs > JOBS_MAX || client->queued > QUEUED_MAX)
		job_fail(
		    job, SOVGUARD_UNAVAILABLE, "too many scans are waiting");
	advance(client);
}

bool
sovguard_parse_url(struct url *url, const char *text, struct error *error)
{
	struct error cause;

	if (!url_parse(url, text, &cause))
		return fail(error, "the SovGuard URL is wrong: %s", cause.text);
	return url->tls || host_is_loopback(url->host) ||
	    fail(error,
		"refusing plain http:// to SovGuard at %s, which is not loopback; use https://",
		url->host);
}

static bool
configure(struct sovguard_client *client, const char *url, const char *key,
    const char *encryption_key, struct error *error)
{
	if (!sovguard_parse_url(&client->url, url, error))
		return false;
	client->encrypted = *encryption_key != '\0';
	if (client->encrypted &&
	    !envelope_key_parse(&client->envelope_key, encryption_key))
		return fail(error,
		    "the SovGuard encryption key is not 32 bytes in base64");
	client->key = xstrdup(key);
	return true;
}

void
sovguard_client_start(struct sovguard_client *client, uint32_t id,
    const char *url, const char *key, const char *encryption_key)
{
	struct job job = { .id = id };
	struct error error;

	if (!configure(client, url, key, encryption_key, &error)) {
		client->answer(
		    client->arg, id, SOVGUARD_KEY_REFUSED, 0, error.text);
		return;
	}
	job.path = xstrdup("hello.txt");
	buf_add_str(&job.content, "hello\n");
	submit(client, &job, SOVGUARD_OTHER_PATIENCE_MS);
}

void
sovguard_client_scan(struct sovguard_client *client, uint32_t id,
    const char *path, bool runs_on_host, struct span content)
{
	struct job job = {
		.id = id, .path = xstrdup(path), .runs_on_host = runs_on_host
	};

	buf_add_span(&job.content, content);
	submit(client, &job, SOVGUARD_SCAN_PATIENCE_MS);
}

void
sovguard_client_report(struct sovguard_client *client, uint32_t id,
    const char *path, const struct digest *hash, uint8_t score)
{
	struct job job = { .id = id };

	api_put_report(&job.content, path, hash, score);
	submit(client, &job, SOVGUARD_OTHER_PATIENCE_MS);
}

struct sovguard_client *
sovguard_client_new(struct net *net, sovguard_answer_fn *answer, void *arg)
{
	struct sovguard_client *client = xmalloc(sizeof(*client));

	*client = (struct sovguard_client){ .net = net,
		.answer = answer,
		.arg = arg,
		.timer = xcheck(evtimer_new(net->base, on_timer, client)) };
	TAILQ_INIT(&client->jobs);
	return client;
}

void
sovguard_client_free(struct sovguard_client *client)
{
	while (!TAILQ_EMPTY(&client->jobs))
		job_free(client, TAILQ_FIRST(&client->jobs));
	event_free(client->timer);
	free(client->key);
	free(client);
}
