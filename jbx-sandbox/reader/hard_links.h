/*
 * A hidden file is hidden under each of its names. Nothing lists a file's other
 * names, so the project is walked for them, but only when a file that has some
 * turns up. Safe in threads.
 */
#ifndef JBX_SANDBOX_READER_HARD_LINKS_H
#define JBX_SANDBOX_READER_HARD_LINKS_H

#include <sys/stat.h>

#include <pthread.h>

#include "common/base/strmap.h"

struct job;

struct hard_links {
	pthread_mutex_t lock;
	struct strmap
	    walked; /* the files with several names, by inode and ctime */
};

/*
 * Hide and report every visible name of a hidden file. Unless `st` is NULL, do
 * so only if that file has gained or lost a name since the last time. Returns
 * false if the walk was cut short.
 */
bool hard_links_hide(struct job *job, const struct stat *st);

#endif
