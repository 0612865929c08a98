/*
 * Threads that help with any job's work, one for each core but one. They are
 * started when first wanted and then sleep between jobs: the kernel wakes a
 * thread on an idle core, but may queue a new one behind its creator for longer
 * than a listing takes.
 */
#ifndef JBX_SANDBOX_READER_THREADPOOL_H
#define JBX_SANDBOX_READER_THREADPOOL_H

#include <sys/queue.h>

#include <pthread.h>

#include "common/base/util.h"

#define POOL_THREADS 7

/* Work that any number of threads can share. It returns when none is left. */
struct task {
	void (*work)(void *arg);
	void *arg;

	/* The pool's own. */
	TAILQ_ENTRY(task) link;
	bool offered;
	size_t helpers;
};

struct threadpool {
	pthread_mutex_t lock; /* over the rest, and its part of each task */
	pthread_cond_t wanted;
	pthread_cond_t returned;
	TAILQ_HEAD(, task) tasks;
	pthread_t threads[POOL_THREADS];
	size_t thread_count;
	bool started;
	bool closing;
};

void threadpool_init(struct threadpool *pool);

/* Every task must have been recalled. */
void threadpool_free(struct threadpool *pool);

/*
 * Let the threads join in, once they are free of older tasks. Perhaps none
 * will, so the caller does the work too.
 */
void threadpool_offer(struct threadpool *pool, struct task *task);

/* Wait until no thread has the task, and let none take it again. */
void threadpool_recall(struct threadpool *pool, struct task *task);

/* Start a thread with a stack that suits the reader. */
must_check bool thread_start(
    pthread_t *thread, void *(*body)(void *), void *arg);

#endif
