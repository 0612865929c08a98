/* The box: what its gateway parses and judges, and its supervisor reads. */

#include <sys/socket.h>

#include <event2/event.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/protocol/box_walk.h"
#include "jbx-box/commits/internal.h"
#include "jbx-box/conffiles.h"
#include "jbx-box/control/request.h"
#include "jbx-box/gateway/gateway.h"
#include "jbx-box/mux.h"
#include "jbx-box/vm/kernel.h"
#include "regress/fuzz/fuzz.h"

static const struct prefixes no_links;

/* What is passed on asks the same, and the refusal of it answers it. */
static void
fuzz_query(struct cursor *in)
{
	autobuf struct buf query = { 0 };
	autobuf struct buf refusal = { 0 };
	struct question asked, again;
	struct prefixes none = { 0 };
	const bool good = dns_get_query(in->rest, &asked);

	check(asked.name[0] == '\0' || (good && dns_name_valid(asked.name)));
	dns_put_error(&refusal, &asked, DNS_REFUSED);
	if (!good)
		return;
	dns_put_query(&query, &asked);
	check(dns_get_query(buf_span(&query), &again));
	check(strcmp(again.name, asked.name) == 0 && again.type == asked.type &&
	    again.datagram_max == asked.datagram_max);
	check(dns_get_reply(buf_span(&refusal), &asked, &none) &&
	    none.count == 0);
}

/* Whatever a resolver says, it opens only addresses that are public. */
static void
fuzz_reply(struct cursor *in)
{
	const struct question asked = { 0x1234, 1, .name = "a.test" };
	struct prefixes found = { 0 };
	struct access access = { 0 };

	strlist_add(&access.hosts, asked.name);
	check(dns_get_reply(in->rest, &asked, &found) || found.count == 0);
	for (size_t i = 0; i < found.count; i++) {
		const struct endpoint to = { found.items[i].ip, 443 };

		access_learn(&access, asked.name, &to.ip);
		check(access_judge(&access, &to, &no_links) ==
		    ip_classify(&to.ip, &no_links));
	}
	free(found.items);
	access_free(&access);
}

/* Against libc's own idea of the ranges, and its own way of printing. */
static void
fuzz_address(struct cursor *in)
{
	struct endpoint to = { .port = 1 }, again;
	union address address;
	struct ip nat64 = ip_of("64:ff9b::");
	enum denial denial;

	if (!ip_from_bytes(&to.ip, in->rest))
		return;
	denial = ip_classify(&to.ip, &no_links);
	check(ip_parse(&again.ip, ip_format(&to.ip).text) &&
	    ip_equal(&again.ip, &to.ip));
	endpoint_to(&to, &address);
	again = endpoint_from(&address);
	check(ip_equal(&again.ip, &to.ip) && again.port == to.port);
	check(denial != DENY_NONE || !address_is_loopback(&address));
	if (ip_is_v4(&to.ip)) {
		memcpy(nat64.bytes + 12, to.ip.bytes + 12, 4);
		check(ip_classify(&nat64, &no_links) == denial);
	} else if (IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr) ||
	    IN6_IS_ADDR_MULTICAST(&address.v6.sin6_addr) ||
	    IN6_IS_ADDR_V4COMPAT(&address.v6.sin6_addr)) {
		check(denial != DENY_NONE);
	}
}

static void
fuzz_netlink(struct cursor *in)
{
	struct prefixes list = { 0 };

	neighbours_take(&list, RTM_NEWADDR, in->rest);
	neighbours_take(&list, RTM_NEWROUTE, in->rest);
	for (size_t i = 0; i < list.count; i++)
		check(list.items[i].bits <= 128 &&
		    ip_classify(&list.items[i].ip, &list) != DENY_NONE);
	free(list.items);
}

static void
fuzz_texts(struct cursor *in)
{
	const char *text = fuzz_string(in);
	struct ip servers[DNS_SERVERS_MAX];
	struct strlist files = { 0 };
	struct endpoint endpoint;

	check(!endpoint_parse(&endpoint, text) || endpoint.port != 0);
	check(dns_servers(span_of(text), servers) - 1 < DNS_SERVERS_MAX);
	check(modules_add(&files, text, "9p") || files.count == 0);
	strlist_free(&files);
}

/* No line of dpkg's names a file outside /etc, or a copy outside the cache. */
static void
fuzz_conffile(struct cursor *in)
{
	autofree char *line = xstrdup(fuzz_string(in));
	autofree char *framed = NULL;
	const char *path, *checksum;

	if (!conffile_parse(line, &path, &checksum))
		return;
	framed = xasprintf("%s/", path);
	check(strncmp(framed, "/etc/", strlen("/etc/")) == 0 &&
	    !strstr(framed, "//") && !strstr(framed, "/../"));
	check(strchr(checksum, ' ') == NULL);
}

static void
fuzz_attempt(struct cursor *in)
{
	autobuf struct buf again = { 0 };
	struct net_attempt attempt;

	if (!attempt_get(in->rest, &attempt))
		return;
	attempt_put(&again, &attempt);
	check(span_equal(buf_span(&again), in->rest));
}

/* No path from the reader leads out of its tree, or stands for all of it. */
static void
fuzz_walk_path(struct cursor *in)
{
	const enum walk_purpose purpose = cursor_u8(in) % WALK_PURPOSE_COUNT;
	enum path_class class;
	const char *path = walk_path_get(in, purpose, &class);
	autofree char *framed = path != NULL ? xasprintf("/%s/", path) : NULL;

	if (path == NULL)
		return;
	check(!strstr(framed, "//") && !strstr(framed, "/./") &&
	    !strstr(framed, "/../"));
	check((class == PATH_CHANGED || class == PATH_DISPLACED) ==
	    (purpose == FOR_CHANGES));
}

static void
fuzz_walk_request(struct cursor *in)
{
	const struct span whole = in->rest;
	autobuf struct buf again = { 0 };
	struct walk_request request;

	if (walk_request_get(in, &request)) {
		walk_request_put(&again, &request);
		check(span_equal(buf_span(&again), whole));
	}
	strlist_free(&request.skipped);
}

static void
fuzz_exec_request(struct cursor *in)
{
	autobuf struct buf again = { 0 };
	struct exec_request request;

	if (exec_request_get(in->rest, &request)) {
		exec_request_put(&again, &request);
		check(span_equal(buf_span(&again), in->rest));
	}
	strlist_free(&request.words);
}

/* Each field is a message from the box: a type, a stream and a body. */
static void
fuzz_streams(struct cursor *in)
{
	static const struct chan_ops ops;
	struct event_base *base = xcheck(event_base_new());
	struct chan *chan;
	struct mux *mux;
	int channel[2], stream[2];

	check(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0 &&
	    socketpair(AF_UNIX, SOCK_STREAM, 0, stream) == 0);
	chan = chan_new(base, channel[0], &box_protocol, &ops, NULL);
	mux = mux_new(base, chan, NULL, NULL);
	mux_attach_socket(mux, 0, stream[0]);
	check(write_all(stream[1], "input", 5));
	for (bool sound = true; sound && cursor_more(in);) {
		struct cursor field = cursor_over(fuzz_field(in));
		struct msg msg = { MSG_BOX_DATA + cursor_u8(&field) % 4U };

		msg.id = cursor_u8(&field) % 2U;
		buf_add_span(&msg.body, field.rest);
		sound = mux_take(mux, &msg);
		buf_free(&msg.body);
		event_base_loop(base, EVLOOP_NONBLOCK);
	}
	mux_free(mux);
	check(fcntl(stream[0], F_GETFD) == -1);
	chan_free(chan);
	event_base_free(base);
	close(channel[1]);
	close(stream[1]);
}

/* No name from a draft leads out of jailbox/, or means anything else to git. */
static void
check_branch_name(const char *name)
{
	check(strncmp(name, BRANCH_PREFIX "a", strlen(BRANCH_PREFIX "a")) == 0);
	name += strlen(BRANCH_PREFIX);
	check(strpbrk(name, "/ \t\n\033~^:?*[\\@$;'\"") == NULL &&
	    !strstr(name, "..") && !strstr(name, ".lock") &&
	    name[strlen(name) - 1] != '.');
}

static void
fuzz_commits(struct cursor *in)
{
	autofree struct commits_report *report = xcalloc(1, sizeof(*report));
	autobuf struct buf again = { 0 };

	if (!commits_report_get(in->rest, "a", report))
		return;
	for (size_t i = 0; i < report->count; i++)
		check_branch_name(report->branches[i].name);
	commits_report_put(&again, report);
	check(span_equal(buf_span(&again), in->rest));
	commits_report_free(report);
}

static void
fuzz_git_output(struct cursor *in)
{
	autobuf struct buf name = { 0 };
	struct raw_change change;

	for (struct span rest = in->rest; raw_change_next(&rest, &change);) {
		check(memchr(change.blob.data, '\0', change.blob.len) == NULL);
		name.len = 0;
		buf_add_str(&name, BRANCH_PREFIX "a");
		branch_name_add(&name, change.path);
		check_branch_name(buf_cstr(&name));
	}
}

const struct fuzz_case fuzz_cases[] = {
	{ 'q', fuzz_query },
	{ 'r', fuzz_reply },
	{ 'a', fuzz_address },
	{ 'n', fuzz_netlink },
	{ 't', fuzz_texts },
	{ 'c', fuzz_conffile },
	{ 'l', fuzz_attempt },
	{ 'p', fuzz_walk_path },
	{ 'w', fuzz_walk_request },
	{ 'e', fuzz_exec_request },
	{ 's', fuzz_streams },
	{ 'b', fuzz_commits },
	{ 'g', fuzz_git_output },
	{ 0 },
};
