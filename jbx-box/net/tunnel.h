/*
 * Bytes copied both ways between two descriptors. An end of file and a
 * reset each pass through as what they are. A direction whose reader lags holds
 * one buffer and stops, so memory is bounded.
 */
#ifndef JBX_BOX_NET_TUNNEL_H
#define JBX_BOX_NET_TUNNEL_H

#include <sys/queue.h>

#include "common/base/buf.h"

/* How long after tunnels_probe() a client that has closed is known to have. */
#define TUNNEL_PROBE_MS 2500

struct event_base;
struct tunnel;

/* Those that are open. All zeros is none. */
struct tunnels {
	LIST_HEAD(, tunnel) list;
	size_t count;
};

/* Decides which of the client's bytes go on to the server. */
struct tunnel_filter {
	/*
	 * Append to `out` what may pass now; false resets both sides. `in` is
	 * empty when the client has ended, or was silent for `*wait_ms`. Set
	 * that to 0 for no limit.
	 */
	bool (*take)(
	    void *arg, struct span in, struct buf *out, unsigned int *wait_ms);

	/* Would all further bytes pass? The filter is then released. */
	bool (*is_done)(const void *arg);
	void (*release)(void *arg);
};

/* Takes over both descriptors, which must not block. */
struct tunnel *tunnel_start(
    struct event_base *base, int client, int server, struct tunnels *open);

/* Call before the event loop next runs. */
void tunnel_set_filter(
    struct tunnel *tunnel, const struct tunnel_filter *filter, void *arg);

/*
 * For a filter that passes the client's and the server's socket to another
 * process, and then returns false: they are closed here without a reset.
 */
void tunnel_give_up(struct tunnel *tunnel, int ends[2]);

/*
 * A client's close looks like a half-close, after which the server may go on
 * for ever. So when room is short, probe the clients that have ended; this
 * returns whether there are any.
 */
bool tunnels_probe(struct tunnels *open);

/*
 * Then end the tunnels whose clients are gone. If none is, as behind QEMU,
 * which hides a close, end the probed ones that have been silent since.
 */
void tunnels_reclaim(struct tunnels *open);

#endif
