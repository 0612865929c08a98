/*
 * Where `jailbox mcp` finds a project's live local session: a Unix socket
 * named after the project, under $XDG_RUNTIME_DIR or else the state directory.
 */
#ifndef COMMON_STATE_RENDEZVOUS_H
#define COMMON_STATE_RENDEZVOUS_H

#include <sys/un.h>

#include "common/state/state.h"

/* A short name that stands for a project's path. */
struct project_key {
	char text[33];
};

struct project_key project_key(const char *project);

/* Through the directory's descriptor, so that its path may be of any length. */
struct sockaddr_un socket_address_in(int dir, const char *name);

/* Is the other end of a local socket this user's? */
bool socket_peer_is_us(int fd);

struct rendezvous {
	struct project_key key;
	int state_run_fd; /* run/ in the state directory */
	int runtime_fd;   /* ours under $XDG_RUNTIME_DIR, or -1 */
	int lock_fd;
};

/* Claim the project's socket and return it listening, or -1. */
int rendezvous_listen(struct rendezvous *rendezvous, const struct state *state,
    const char *project, struct error *error);

/* Tell every console_watch on the project that its session is active. */
void rendezvous_announce(const struct rendezvous *rendezvous);

/* The same in one directory, for a socket that stands for the session. */
void rendezvous_announce_in(int dir, struct project_key key);

/* Give up a claim that succeeded. */
void rendezvous_close(struct rendezvous *rendezvous);

/*
 * A connection to the project's live session, or -1 if it has none. `flags` is
 * 0, or SOCK_NONBLOCK to fail at once if the session's queue is full.
 */
int rendezvous_join(const char *project, int flags);

enum {
	WATCH_STATE,
	WATCH_RUNTIME,
	WATCH_PLACES
};

/*
 * Waits for consoles at no cost. Beside the socket is a FIFO, which a console
 * opens and closes: every reader then sees a hang-up at once.
 */
struct console_watch {
	int fd;                  /* readable after an announcement */
	int fifos[WATCH_PLACES]; /* -1 where none could be made */
};

void console_watch_open(struct console_watch *watch, const char *project);
void console_watch_close(struct console_watch *watch);

/* Has there been an announcement on a watch's `fd` since the last call? */
bool console_watch_take(int fd);

#endif
