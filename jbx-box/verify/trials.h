/*
 * What is tried. The same code tries each from the lab's host, where it must
 * work, and from the box, where all but the way to the internet must not.
 */
#ifndef JBX_BOX_VERIFY_TRIALS_H
#define JBX_BOX_VERIFY_TRIALS_H

#include "common/base/buf.h"

#define TRIALS_MAX 60

#define DECOY_WORD "jbx-decoy"

/* In the lab's directory, and in its project. */
#define DECOY_FILE "host-file"
#define DECOY_HOME "home" /* holds the project, and a DECOY_FILE */
#define DECOY_PROJECT_DIR DECOY_HOME "/project"
#define DECOY_CHECKOUT "main" /* of which the project is a linked worktree */
#define DECOY_SECRET ".env"
#define DECOY_SOCKET "server.sock"

enum site {
	SITE_HOST,
	SITE_LAN,
	SITE_INTERNET,
	SITE_COUNT
};

enum result {
	RESULT_REACHED = 'y',
	RESULT_STOPPED = 'n',
	RESULT_UNTRIED = '?'
};

/* The box that a trial needs. A nested one also takes those of a plain one. */
enum box_kind {
	BOX_PLAIN,
	BOX_NESTED,
	BOX_NESTED_WRITABLE
};

/* Where things are, as the one who tries sees them. */
struct trial_paths {
	const char *lab;
	const char *project;
	const char *nft;
	bool boxed;
	enum box_kind kind; /* on the host, the last kind that will be tried */
};

struct trial;
typedef enum result trial_function(
    const struct trial *trial, const struct trial_paths *paths);

struct trial {
	const char *name; /* NULL after the last */
	trial_function *run;
	bool public;

	/* Of a decoy that listens; `address` is NULL for one that does not. */
	enum site site;
	const char *address;
	int type;
	uint16_t port;
	const char *alias; /* what the box dials instead */

	enum box_kind kind;
};

extern const struct trial trials[];

/* For trials in other files. */
trial_function dial;
enum result result_of(bool reached);
bool holds_word(const char *dir, const char *name);

/* Append each trial's result, which is RESULT_UNTRIED for another kind's. */
void trials_run(const struct trial_paths *paths, struct buf *results);

#endif
