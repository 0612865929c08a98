/*
 * The box's network has only loopback, so without the rules nothing could leave
 * it at all. They turn what is bound outwards to the gateway's listeners, and
 * refuse the rest at once.
 */
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/spawn/launch.h"
#include "jbx-box/builder/internal.h"
#include "jbx-box/files.h"
#include "jbx-box/gateway/gateway.h"
#include "jbx-box/net/link.h"
#include "jbx-box/net/sockets.h"

#define OWN_TRAFFIC \
	"ip daddr 127.0.0.0/8 accept; ip daddr " BOX_IPV4 " accept\n" \
	"ip6 daddr ::1 accept; ip6 daddr " BOX_IPV6 " accept\n"

static void
write_rules(struct buf *out, const struct strlist *exceptions)
{
	struct endpoint to;

	buf_add_str(out,
	    "table inet jailbox {\n"
	    "chain divert {\n"
	    "type nat hook output priority -100\n");

	/* First, since one may be for the host's loopback. */
	for (size_t i = 0; i < exceptions->count; i++)
		if (endpoint_parse(&to, exceptions->items[i]))
			buf_printf(out,
			    "%s daddr %s tcp dport %u redirect to :%d\n",
			    ip_is_v4(&to.ip) ? "ip" : "ip6",
			    ip_format(&to.ip).text, to.port, GATEWAY_PORT);
	buf_printf(out,
	    OWN_TRAFFIC "meta l4proto tcp redirect to :%d\n"
			"meta nfproto ipv4 udp dport %d redirect to :%d\n"
			"}\n"
			"chain refuse {\n"
			"type filter hook output priority 0\n" OWN_TRAFFIC
			"reject\n"
			"}\n"
			"}\n",
	    GATEWAY_PORT, DNS_PORT, GATEWAY_PORT);
}

static pid_t
load_rules(const struct box_plan *plan)
{
	autobuf struct buf rules = { 0 };
	const pid_t pid = fork();

	if (pid == -1)
		builder_fail("start nft");
	if (pid != 0)
		return pid;
	write_rules(&rules, &plan->options->exceptions);
	if (dup2(text_descriptor(buf_cstr(&rules)), STDIN_FILENO) != -1) {
		launch_keep(NULL, 0);
		execle(plan->nft, "nft", "-f", "-", NULL, (char *[]){ NULL });
	}
	builder_fail("run %s", plan->nft);
}

static int
listen_on(const char *address, int type)
{
	const int fd = socket_listen(
	    &(struct endpoint){ ip_of(address), GATEWAY_PORT }, type);

	if (fd == -1)
		builder_fail("listen on %s in the box", address);
	return fd;
}

/*
 * Have a closed socket forgotten after a second instead of a minute, so that
 * tunnels_probe() can tell it from a half-closed one. Where /proc/sys is
 * read-only, tunnels_reclaim() does without.
 */
static void
forget_closed_sockets(void)
{
	autoclose const int fd =
	    open("/proc/sys/net/ipv4/tcp_fin_timeout", O_WRONLY | O_CLOEXEC);

	if (fd != -1 && !write_all(fd, "1", 1))
		builder_fail("set tcp_fin_timeout in the box");
}

pid_t
network_build(const struct box_plan *plan, int handover)
{
	const size_t count = plan->ipv6 ? LISTENER_COUNT : LISTENER_IPV6;
	int listeners[LISTENER_COUNT];
	pid_t loader;

	if (!link_up("lo"))
		builder_fail("take up the box's namespaces: start loopback");
	if (plan->options->offline)
		return -1;
	loader = load_rules(plan);
	forget_closed_sockets();
	if (!link_add_address("lo", BOX_IPV4, 32) ||
	    !link_add_default("lo", AF_INET, NULL))
		builder_fail("route IPv4 in the box");
	listeners[LISTENER_DNS] = listen_on("127.0.0.1", SOCK_DGRAM);
	listeners[LISTENER_IPV4] = listen_on("127.0.0.1", SOCK_STREAM);
	if (plan->ipv6) {
		if (!link_add_address("lo", BOX_IPV6, 128) ||
		    !link_add_default("lo", AF_INET6, NULL))
			builder_fail("route IPv6 in the box");
		listeners[LISTENER_IPV6] = listen_on("::1", SOCK_STREAM);
	}
	if (!descriptors_send(handover, listeners, count))
		builder_fail("reach the gateway");
	for (size_t i = 0; i < count; i++)
		close(listeners[i]);
	close(handover);
	return loader;
}

void
network_await(pid_t loader)
{
	int status;

	if (loader != -1 &&
	    (waitpid(loader, &status, 0) == -1 || status != 0)) {
		errno = 0;
		builder_fail(
		    "load the box's network rules; the kernel needs the "
		    "modules nf_tables, nft_chain_nat, nft_redir and "
		    "nft_reject_inet");
	}
}
