/* Every message that passes between the processes of a box. */
#ifndef JBX_BOX_PROTOCOL_H
#define JBX_BOX_PROTOCOL_H

#include "common/ipc/msg.h"

extern const struct protocol box_protocol;

enum box_msg {
	/* The supervisor to the builder. */
	MSG_BOX_RESTRICT =
	    MSG_FIRST,       /* u8 path_class, string path in the box */
	MSG_BOX_TRACKED,     /* {tracked}, at or below a restricted path */
	MSG_BOX_ADOPT,       /* string path in the box; see PATH_ADOPTED */
	MSG_BOX_GIT_FILE,    /* string name in BOX_GIT, bytes text */
	MSG_BOX_GIT_OBJECTS, /* string the directory to show at BOX_OBJECTS */
	MSG_BOX_BUILD,       /* that was the last; the socket passes to init */

	/* With a broker, one more after that. */
	MSG_BOX_AUTHORITY, /* as MSG_BROKER_AUTHORITY, then bytes gitconfig */

	/* The builder's replies before it does, if there is a draft. */
	MSG_BOX_STAND_IN, /* string, an item of draft.stand_ins */
	MSG_BOX_MOUNTED,  /* that was the last */

	/* The gateway to the supervisor, and the reply. */
	MSG_BOX_ATTEMPT, /* {net_attempt} */
	MSG_BOX_LOGGED,

	/*
	 * The supervisor to the init inside, and the reply to the first. The id
	 * is a command's. `box exec` says the same to the supervisor, but runs
	 * an {exec_request} and hangs up by closing its socket.
	 */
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

	/* The supervisor to the init: the command's client has gone. */
	MSG_BOX_HANGUP,

	/* The supervisor to a client of its control socket. */
	MSG_BOX_WELCOME, /* the id is the one for the client to use */
	MSG_BOX_REFUSED, /* the body is the reason, for a person */

	/* `box allow` to the supervisor, that to the gateway, and back. */
	MSG_BOX_ALLOW,   /* string host */
	MSG_BOX_ALLOWED, /* the same from the gateway; nothing to the client */

	/* The supervisor to the init: a console has opened on the project. */
	MSG_BOX_CONSOLE,

	MSG_BOX_COUNT
};

#endif
