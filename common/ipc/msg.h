/*
 * Every message that passes between the monitor and its children, and between
 * the two processes of jbx-relayd.
 *
 * A message is a header (u32 type, u32 id, u32 length) and typed fields, as
 * common/buf.h encodes them. A reply carries its request's id; other messages
 * have id 0. Fields in braces are a structure of common/ipc/codec.h.
 *
 * A child has its socket at IPC_FD and a pipe to the monitor as its standard
 * error. Its first message is MSG_READY, sent once it is confined. It exits
 * when the socket closes.
 */
#ifndef COMMON_IPC_MSG_H
#define COMMON_IPC_MSG_H

#include <sys/uio.h>

#include "common/buf.h"

/* Standard input, because gVisor carries no other descriptor in. */
#define IPC_FD 0

/* jbx-relayc's local role: a listening socket, or one client's two ends. */
#define LISTEN_FD 3
#define CLIENT_IN_FD 3
#define CLIENT_OUT_FD 4

enum msg_type {
	/* Any child to the monitor. */
	MSG_READY, /* u32 the enum wall bits that it raised itself */

	/* The monitor to either worker, and the reply. */
	MSG_INSPECT,   /* string path; no link is followed, no policy applies */
	MSG_INSPECTED, /* u8 status, {file_state} */

	/* The monitor to the reader. */
	MSG_RULE,    /* u8 rule_kind, string text; binds later requests */
	MSG_TRUST,   /* digest of content that the agent wrote itself */
	MSG_PRESCAN, /* bool also report each configuration file */
	MSG_REQUEST, /* {call} with clean paths; a write is only surveyed */

	/* The reader to the monitor. */
	MSG_IGNORE_FILE, /* string directory, string its .jailboxignore */
	MSG_FINDING,     /* {finding}, from the pre-scan or from a request */
	MSG_RUNS,        /* string path that runs unasked under another name */
	MSG_CONFIG_FILE, /* string path */
	MSG_PROGRESS,    /* u64 files, u64 bytes; each second of a long job */
	MSG_PRESCANNED,  /* {prescan} */
	MSG_ANSWER,      /* {answer} */

	/* The monitor to the writer, and the reply to all but MSG_STAGE. */
	MSG_APPLY,   /* string temporary name, {change} */
	MSG_STAGE,   /* the same, to prepare for; one of the next two follows */
	MSG_COMMIT,  /* apply what was staged */
	MSG_DISCARD, /* drop it */
	MSG_SWEEP,   /* string path of a temporary file to remove */
	MSG_APPLIED, /* u8 status, string detail */

	/* The monitor to jbx-relayc, whichever way the agent comes. */
	MSG_RESULT,  /* {answer}; exactly one for each call */
	MSG_WAITING, /* the call of this id waits for the buyer */
	MSG_END,     /* u8 ending; send what is left, then exit */

	/* jbx-relayc to the monitor, whichever way the agent comes. */
	MSG_CALL,     /* {call} */
	MSG_BAD_CALL, /* u8 tool, bytes path; to be logged and refused */
	MSG_CANCEL,   /* the call of this id, which may just have finished */
	MSG_LINK,     /* u8 link_event, string detail */

	/* The monitor to the local role. */
	MSG_SERVE, /* bool writable, bool listening, string project */

	/* The monitor to the relay role. */
	MSG_CONNECT,   /* string url, a string for each token_kind (empty if
there is none), bool resumed, bytes session key */
	MSG_EXCLUSION, /* bool lifted, string path; a directory's ends in "/" */
	MSG_ACTIVATE,  /* digest directory hash; ends the pre-scan's list */
	MSG_PAUSE,     /* bool paused */
	MSG_LOG_LINE,  /* bytes; the log's first and last lines, before MSG_END
			*/

	/* The relay role to the monitor. */
	MSG_TOKEN, /* string reconnect token that the relay gave */

	/* The monitor to the SovGuard role, and the reply to all three. */
	MSG_GUARD_START, /* string url, string key, string encryption key */
	MSG_GUARD_SCAN,  /* string path, bool runs on the host, bytes content */
	MSG_GUARD_REPORT,  /* string path, digest, u8 score */
	MSG_GUARD_VERDICT, /* u8 guard_outcome, u8 score, string detail */

	/* jbx-box: its supervisor to its keeper. */
	MSG_BOX_GUARD, /* u8 guard_kind, string path in the box */
	MSG_BOX_BUILD, /* that was the last; the socket passes to init */

	/* Its gateway to its supervisor, and the reply. */
	MSG_BOX_ATTEMPT, /* {net_attempt} */
	MSG_BOX_LOGGED,

	/* Its supervisor to the init inside, and the reply to the first. */
	MSG_BOX_RUN,    /* {command} */
	MSG_BOX_SIGNAL, /* u8 signal */
	MSG_BOX_RESIZE, /* u32 rows, u32 columns */
	MSG_BOX_EXIT,   /* u8 exit status */

	/* Either way between those two. The id is a stream's. */
	MSG_BOX_OPEN,   /* u32 published port; nothing for the live session */
	MSG_BOX_DATA,   /* the body is the bytes */
	MSG_BOX_CREDIT, /* u32 bytes that have been passed on */
	MSG_BOX_END,    /* no more data will be sent */
	MSG_BOX_STOP,   /* no more data can be passed on */

	/* The monitor to the share role, and the reply. */
	MSG_SHARE,  /* string url, string operator's key, string job,
		       bool write, bool supervised */
	MSG_SHARED, /* string error, or else: string uid, string agent's key,
		       string MCP URL, string relay's key */

	/* The relay role to the monitor, once the log is sealed. */
	MSG_WITNESS, /* bytes the relay's attestation, to be kept unread */

	/*
	 * jbx-relayd's keeper to its front. The enums are those of
	 * jbx-relayd/protocol.h. A seat is a u64 session and a u32 ticket: the
	 * id of the MSG_LOGIN that won it.
	 */
	MSG_FRONT_START, /* bytes certificate, bytes key, string public URL,
			    bool behind a proxy, u32 calls a second, u32 calls a
			    minute, u32 timeout in ms */
	MSG_FRONT_STOP,  /* send what is left, then exit */
	MSG_STATUS,      /* u64 session, u8 session_status, string reason,
			    bytes attestation */
	MSG_EXCLUDED,    /* u64 session, bytes JSON array of paths */
	MSG_UPDATE,      /* u64 session, bytes JSON of a jailbox:update */

	/* The front's questions to the keeper, each with its reply. */
	MSG_LOGIN, /* bytes address, bytes secret, string job, u8 secret_kind */
	MSG_ADMITTED, /* u8 admission; if admitted: u64 session, u8
			 session_status, bool read, bool write, bool revived,
			 u32 epoch, string reconnect token, bytes as
			 MSG_EXCLUDED */
	MSG_ROUTE,    /* bytes address, bytes secret, string job, u8 route,
			 string base URL, bool read, bool write, bool supervised */
	MSG_ROUTED,   /* u32 HTTP status, bytes JSON */
	MSG_STEP,     /* seat, u8 step, and that step's fields */
	MSG_STEPPED,  /* string why not, or empty */

	/* The front's news for the keeper. */
	MSG_LEFT,       /* seat */
	MSG_OPERATIONS, /* to the end: u64 session, string call id, u8
			   operation, u8 outcome, u8 tool, string path, u64
			   size, string content hash */

	MSG_COUNT
};

enum token_kind {
	TOKEN_UID,
	TOKEN_RECONNECT,
	TOKEN_KIND_COUNT
};

/* News of the way to the agent. */
enum link_event {
	LINK_CONNECTED, /* the relay took the token: at first, or again */
	LINK_LOST,      /* trying to reconnect */
	LINK_FAILED, /* for good: refused, unreachable, or the grace ran out */
	LINK_CLOSED, /* the relay ended the session; the only client left */
	LINK_PAUSED, /* by the relay */
	LINK_ACTIVE, /* the relay's pause is over */
	LINK_AGENT_JOINED,
	LINK_AGENT_LEFT,
	LINK_AGENT_DONE,
	LINK_NOTICE, /* something else the buyer should know */
	LINK_EVENT_COUNT
};

enum ending {
	END_ACCEPTED,
	END_ABORTED,
	END_TIMED_OUT,
	END_CLOSED,       /* by the relay, or by the only client */
	END_DISCONNECTED, /* the relay was never reached, or not again */
	END_FAILED,       /* a child died or broke the protocol */
	END_COUNT
};

enum guard_outcome {
	GUARD_OK,
	GUARD_UNAVAILABLE,
	GUARD_KEY_REFUSED,
	GUARD_OUTCOME_COUNT
};

#define MSG_HEADER_SIZE 12

struct msg {
	enum msg_type type;
	uint32_t id;
	struct buf body;
};

const char *msg_name(enum msg_type type);
void msg_put_header(uint8_t header[MSG_HEADER_SIZE], enum msg_type type,
    uint32_t id, size_t len);

/* Fill in the type and id. Fails on an unknown type or one above its cap. */
must_check bool msg_get_header(
    const uint8_t header[MSG_HEADER_SIZE], struct msg *msg, size_t *len);

/*
 * A message is sent in three parts: its header, its body, and a tail that goes
 * on from the body but lies elsewhere, so that a file need not be copied.
 */
#define MSG_PARTS 3

/* Take `sent` bytes off the front. Returns whether any are left. */
bool msg_skip_sent(struct iovec parts[MSG_PARTS], size_t sent);

/* Blocking exchange, for a process with no event loop. `body` may be NULL. */
must_check bool msg_send(
    int fd, enum msg_type type, uint32_t id, const struct buf *body);
must_check bool msg_send_with(int fd, enum msg_type type, uint32_t id,
    const struct buf *body, struct span tail);

/* Replaces msg->body, which the caller frees. Fails at end of file too. */
must_check bool msg_receive(int fd, struct msg *msg);

#endif
