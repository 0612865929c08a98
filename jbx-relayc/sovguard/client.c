#include "jbx-relayc/sovguard/client.h"

#include <sys/param.h>
#include <sys/queue.h>

#include <event2/event.h>
#include <stdlib.h>

#include "common/base/limits.h"
#include "common/wire/address.h"
#include "jbx-relayc/net/fetch.h"
#include "jbx-relayc/sovguard/api.h"
#include "jbx-relayc/sovguard/breaker.h"
#include "jbx-relayc/sovguard/envelope.h"

#define TIMEOUT_MS 5000
#define RESPONSE_MAX MIB(1)
#define FETCHES_MAX 4
#define TASKS_MAX 256
#define QUEUED_MAX MIB(128)

/* The wait after a 429, in seconds, as far as Retry-After may choose it. */
#define PAUSE_MIN 1
#define PAUSE_DEFAULT 5
#define PAUSE_MAX 600

struct task {
	TAILQ_ENTRY(task) link;
	struct sovguard_client *client;
	uint32_t id;
	uint64_t deadline;
	struct fetch *fetch;

	char *path; /* of a scan; NULL for a report */
	bool runs_on_host;
	struct buf content; /* a file's text, or a report's whole body */
	struct span unsent;
	struct span after; /* what will be unsent if this fetch succeeds */
	struct api_verdict verdict;
};

struct sovguard_client {
	struct net *net;
	sovguard_answer_fn *answer;
	void *arg;

	struct url url;
	char *key; /* NULL until the settings are accepted */
	bool encrypted;
	struct envelope_key envelope_key;

	TAILQ_HEAD(, task) tasks;
	size_t ntasks;
	size_t queued; /* bytes of content */
	size_t fetches;
	struct event *timer;
	uint64_t paused_until;
	struct breaker breaker;
	struct error last_failure;
};

static void advance(struct sovguard_client *client);

static void
task_free(struct sovguard_client *client, struct task *task)
{
	TAILQ_REMOVE(&client->tasks, task, link);
	client->ntasks--;
	client->queued -= task->content.len;
	client->fetches -= task->fetch != NULL;
	fetch_cancel(task->fetch);
	free(task->path);
	buf_free(&task->content);
	strlist_free(&task->verdict.flags);
	free(task);
}

static void
task_succeed(struct task *task)
{
	const struct strlist *flags = &task->verdict.flags;
	struct sovguard_client *client = task->client;
	autobuf struct buf detail = { 0 };

	for (size_t i = 0; i < flags->count; i++)
		buf_printf(&detail, "%s%s", i > 0 ? ", " : "", flags->items[i]);
	client->answer(client->arg, task->id, SOVGUARD_OK, task->verdict.score,
	    buf_cstr(&detail));
	task_free(client, task);
}

/* If any chunk was blocked, that is the verdict, even if the rest failed. */
static void
task_fail(struct task *task, enum sovguard_outcome outcome, const char *why)
{
	struct sovguard_client *client = task->client;

	if (task->verdict.score >= SCORE_BLOCK) {
		task_succeed(task);
		return;
	}
	client->answer(
	    client->arg, task->id, outcome, task->verdict.score, why);
	task_free(client, task);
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
take_response(struct task *task, const struct fetch_response *response,
    struct error *error)
{
	const struct sovguard_client *client = task->client;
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
	if (task->path == NULL)
		return true;
	if (http_has_token(&response->head, "X-Encrypted", "true")) {
		if (!client->encrypted ||
		    !envelope_open(&opened, &client->envelope_key, body))
			return fail(error,
			    "the answer of %s cannot be decrypted; check the encryption key",
			    client->url.authority);
		body = buf_span(&opened);
	}
	return api_add_verdict(&task->verdict, body) ||
	    fail(error, "the answer of %s is not a verdict; check the URL",
		client->url.authority);
}

static void
on_response(void *arg, const struct fetch_response *response)
{
	struct task *task = arg;
	struct sovguard_client *client = task->client;
	const unsigned int status = response->head.status;
	struct error refusal;

	task->fetch = NULL;
	client->fetches--;
	if (status == 429) {
		client->paused_until = now_ms() + pause_ms(&response->head);
	} else if (status == 401 || status == 403) {
		fail(&refusal,
		    "SovGuard at %s refused the API key (HTTP status %u); correct it, or see `jailbox config show`",
		    client->url.authority, status);
		task_fail(task, SOVGUARD_KEY_REFUSED, refusal.text);
	} else if (!take_response(task, response, &client->last_failure)) {
		breaker_fail(&client->breaker, now_ms());
		task_fail(
		    task, SOVGUARD_UNAVAILABLE, client->last_failure.text);
	} else if (task->after.len == 0) {
		task_succeed(task);
	} else {
		/* To the back, so that a large file holds up no small one. */
		task->unsent = task->after;
		TAILQ_REMOVE(&client->tasks, task, link);
		TAILQ_INSERT_TAIL(&client->tasks, task, link);
	}
	advance(client);
}

static void
send_next(struct task *task)
{
	struct sovguard_client *client = task->client;
	const struct fetch_field fields[] = {
		{ "Content-Type", "application/json" },
		{ "X-API-Key", client->key },
		{ "X-Encrypted", "true" },
	};
	autobuf struct buf plain = { 0 };
	autobuf struct buf sealed = { 0 };

	if (task->path == NULL)
		buf_add_span(&plain, task->unsent);
	else
		task->after = api_put_scan(&plain, task->path,
		    task->runs_on_host, task->unsent,
		    client->encrypted ? envelope_capacity(API_MAX_BODY) :
					API_MAX_BODY);
	if (client->encrypted)
		envelope_seal(&sealed, &client->envelope_key, buf_span(&plain));
	client->fetches++;
	task->fetch = fetch_start(client->net,
	    &(struct fetch_request){
		.url = &client->url,
		.path = task->path != NULL ? API_SCAN : API_REPORT,
		.fields = fields,
		.nfields = nitems(fields) - !client->encrypted,
		.body = buf_span(client->encrypted ? &sealed : &plain),
		.max_response = RESPONSE_MAX,
		.timeout_ms = TIMEOUT_MS,
	    },
	    on_response, task);
}

/* Can the task still succeed before its deadline? */
static bool
can_succeed(const struct task *task, uint64_t now, struct error *error)
{
	const struct sovguard_client *client = task->client;

	if (now >= task->deadline)
		return fail(error, "the scan did not finish in time");
	if (task->fetch != NULL)
		return true;
	if (breaker_is_open(&client->breaker, now))
		return fail(error, "not asked for %d s after %d failures: %s",
		    BREAKER_OPEN_MS / 1000, BREAKER_FAILURES,
		    client->last_failure.text);
	if (client->paused_until >= task->deadline)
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
	struct task *next;
	struct error error;

	for (struct task *task = TAILQ_FIRST(&client->tasks); task != NULL;
	     task = next) {
		next = TAILQ_NEXT(task, link);
		if (!can_succeed(task, now, &error)) {
			task_fail(task, SOVGUARD_UNAVAILABLE, error.text);
			continue;
		}
		wake = MIN(wake, task->deadline);
	}
	TAILQ_FOREACH (next, &client->tasks, link)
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
on_timer(maybe_unused int fd, maybe_unused short what, void *arg)
{
	advance(arg);
}

/* Queue a task like `model`, taking its path and content. */
static void
submit(
    struct sovguard_client *client, const struct task *model, uint64_t limit_ms)
{
	struct task *task = xmalloc(sizeof(*task));

	*task = *model;
	task->client = client;
	task->deadline = now_ms() + limit_ms;
	task->unsent = buf_span(&task->content);
	TAILQ_INSERT_TAIL(&client->tasks, task, link);
	client->ntasks++;
	client->queued += task->content.len;

	if (client->key == NULL)
		task_fail(task, SOVGUARD_KEY_REFUSED,
		    "the settings were not accepted");
	else if (task->content.len == 0)
		task_succeed(task);
	else if (client->ntasks > TASKS_MAX || client->queued > QUEUED_MAX)
		task_fail(
		    task, SOVGUARD_UNAVAILABLE, "too many scans are waiting");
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
	struct task task = { .id = id };
	struct error error;

	if (!configure(client, url, key, encryption_key, &error)) {
		client->answer(
		    client->arg, id, SOVGUARD_KEY_REFUSED, 0, error.text);
		return;
	}
	task.path = xstrdup("hello.txt");
	buf_add_str(&task.content, "hello\n");
	submit(client, &task, SOVGUARD_OTHER_LIMIT_MS);
}

void
sovguard_client_scan(struct sovguard_client *client, uint32_t id,
    const char *path, bool write, bool runs_on_host, struct span content)
{
	struct task task = { .id = id,
		.path = xstrdup(path),
		.runs_on_host = runs_on_host,
		.verdict.of_write = write };

	buf_add_span(&task.content, content);
	submit(client, &task, SOVGUARD_SCAN_LIMIT_MS);
}

void
sovguard_client_report(struct sovguard_client *client, uint32_t id,
    const char *path, const struct digest *hash, uint8_t score)
{
	struct task task = { .id = id };

	api_put_report(&task.content, path, hash, score);
	submit(client, &task, SOVGUARD_OTHER_LIMIT_MS);
}

struct sovguard_client *
sovguard_client_new(struct net *net, sovguard_answer_fn *answer, void *arg)
{
	struct sovguard_client *client = xmalloc(sizeof(*client));

	*client = (struct sovguard_client){ .net = net,
		.answer = answer,
		.arg = arg,
		.timer = xcheck(evtimer_new(net->base, on_timer, client)) };
	TAILQ_INIT(&client->tasks);
	return client;
}

void
sovguard_client_free(struct sovguard_client *client)
{
	while (!TAILQ_EMPTY(&client->tasks))
		task_free(client, TAILQ_FIRST(&client->tasks));
	event_free(client->timer);
	free(client->key);
	free(client);
}
