#include "jbx-sandbox/reader/threadpool.h"

#include <sched.h>

#define STACK_SIZE MIB(1)

bool
thread_start(pthread_t *thread, void *(*body)(void *), void *arg)
{
	pthread_attr_t attr;
	bool started;

	if (pthread_attr_init(&attr) != 0)
		return false;
	started = pthread_attr_setstacksize(&attr, STACK_SIZE) == 0 &&
	    pthread_create(thread, &attr, body, arg) == 0;
	pthread_attr_destroy(&attr);
	return started;
}

void
threadpool_init(struct threadpool *pool)
{
	*pool = (struct threadpool){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.wanted = PTHREAD_COND_INITIALIZER,
		.returned = PTHREAD_COND_INITIALIZER,
	};
	TAILQ_INIT(&pool->tasks);
}

void
threadpool_free(struct threadpool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->wanted);
	for (size_t i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i], NULL);
}

static void
withdraw(struct threadpool *pool, struct task *task)
{
	if (task->offered)
		TAILQ_REMOVE(&pool->tasks, task, link);
	task->offered = false;
}

static void *
run_thread(void *arg)
{
	struct threadpool *pool = arg;

	pthread_mutex_lock(&pool->lock);
	while (!pool->closing) {
		struct task *task = TAILQ_FIRST(&pool->tasks);

		if (task == NULL) {
			pthread_cond_wait(&pool->wanted, &pool->lock);
			continue;
		}
		task->helpers++;
		pthread_mutex_unlock(&pool->lock);
		task->work(task->arg);
		pthread_mutex_lock(&pool->lock);
		withdraw(pool, task);
		if (--task->helpers == 0)
			pthread_cond_broadcast(&pool->returned);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

/* Start a thread for each other core. With fewer, the work is only slower. */
static void
start(struct threadpool *pool)
{
	cpu_set_t cores;

	pool->started = true;
	if (sched_getaffinity(0, sizeof(cores), &cores) == -1)
		return;
	while (pool->thread_count < POOL_THREADS &&
	    pool->thread_count + 1 < (size_t)CPU_COUNT(&cores) &&
	    thread_start(&pool->threads[pool->thread_count], run_thread, pool))
		pool->thread_count++;
}

void
threadpool_offer(struct threadpool *pool, struct task *task)
{
	pthread_mutex_lock(&pool->lock);
	if (!pool->started)
		start(pool);
	task->offered = true;
	TAILQ_INSERT_TAIL(&pool->tasks, task, link);
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->wanted);
}

void
threadpool_recall(struct threadpool *pool, struct task *task)
{
	pthread_mutex_lock(&pool->lock);
	withdraw(pool, task);
	while (task->helpers > 0)
		pthread_cond_wait(&pool->returned, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}
