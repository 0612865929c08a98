#include "regress/unit/unit.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "jbx-sandbox/reader/threadpool.h"

#define ITEMS 500

struct chores {
	atomic_size_t next;
	size_t done[ITEMS];
};

static void
do_chores(void *arg)
{
	struct chores *chores = arg;

	for (size_t i; (i = chores->next++) < ITEMS;) {
		if (i % 64 == 0)
			sched_yield();
		chores->done[i]++;
	}
}

static bool
share_chores(struct threadpool *pool)
{
	struct chores chores = { 0 };
	struct task task = { do_chores, &chores };

	threadpool_offer(pool, &task);
	do_chores(&chores);
	threadpool_recall(pool, &task);
	for (size_t i = 0; i < ITEMS; i++)
		if (chores.done[i] != 1)
			return false;
	return true;
}

/* Returns NULL if an item was missed or repeated. */
static void *
share_often(void *pool)
{
	for (int round = 0; round < 300; round++)
		if (!share_chores(pool))
			return NULL;
	return pool;
}

TEST(all_the_work_is_done_once_by_the_recall)
{
	pthread_t callers[3];
	struct threadpool pool;

	threadpool_init(&pool);
	for (size_t i = 0; i < nitems(callers); i++)
		assert_true(thread_start(&callers[i], share_often, &pool));
	for (size_t i = 0; i < nitems(callers); i++) {
		void *result;

		pthread_join(callers[i], &result);
		assert_non_null(result);
	}
	threadpool_free(&pool);
}

struct gate {
	sem_t entered;
	sem_t open;
};

static void
wait_at(void *arg)
{
	struct gate *gate = arg;

	sem_post(&gate->entered);
	sem_wait(&gate->open);
	sem_post(&gate->open);
}

/* With one core there are no threads, and the caller does it all. */
TEST(a_long_task_holds_up_no_other_and_its_threads_move_on)
{
	struct gate gates[2];
	struct task tasks[2];
	struct threadpool pool;

	threadpool_init(&pool);
	for (size_t i = 0; i < nitems(gates); i++) {
		sem_init(&gates[i].entered, 0, 0);
		sem_init(&gates[i].open, 0, 0);
		tasks[i] = (struct task){ wait_at, &gates[i] };
		threadpool_offer(&pool, &tasks[i]);
	}
	for (size_t i = 0; i < nitems(gates); i++) {
		for (size_t n = 0; n < pool.thread_count; n++)
			sem_wait(&gates[i].entered);
		assert_true(share_chores(&pool));
		sem_post(&gates[i].open);
		threadpool_recall(&pool, &tasks[i]);
	}
	threadpool_free(&pool);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_the_work_is_done_once_by_the_recall),
		cmocka_unit_test(
		    a_long_task_holds_up_no_other_and_its_threads_move_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
