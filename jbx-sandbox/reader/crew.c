#include "jbx-sandbox/reader/crew.h"

#include <sched.h>

#define BATCH_FILES 32
#define TRIES 200      /* for the lock, before sleeping on it */
#define SOLO_FILES 128 /* a tree this small is not worth a thread */

struct crew {
	const struct crew_ops *ops;
	void *arg;
	struct errand errand;

	pthread_mutex_t lock; /* over the rest */
	struct walk *walk;
	struct walk_entry entry;
	bool holding; /* `entry` is a chosen file that is in no batch yet */
	size_t batches;
	size_t files;
	bool done;
	bool hired;
};

static void
take_part(void *arg)
{
	struct crew *crew = arg;

	crew->ops->work(crew->arg, crew);
}

/* Walk on until a file is held. */
static bool
advance(struct crew *crew)
{
	while (!crew->holding && !crew->done) {
		if (walk_next(crew->walk, &crew->entry))
			crew->holding =
			    crew->ops->choose(crew->arg, &crew->entry);
		else
			crew->done = true;
	}
	return crew->holding;
}

static void
fill_batch(struct crew *crew, struct batch *batch)
{
	struct walk *walk = crew->walk;

	if (advance(crew)) {
		const uint64_t directory = crew->entry.directory;

		/* The walk may have closed its own before the batch is done. */
		batch->dir = dir_open(walk_fd(walk), ".");
		do {
			strlist_add(&batch->paths, crew->entry.path);
			crew->holding = false;
		} while (batch->paths.count < BATCH_FILES && advance(crew) &&
		    crew->entry.directory == directory);
	}
	batch->number = crew->batches++;
	batch->first = crew->files;
	batch->omitted = walk->omitted;
	walk->omitted = (struct omissions){ 0 };
	crew->files += batch->paths.count;
}

/* Another thread's turn is mostly over sooner than we could sleep and wake. */
static void
take_turn(struct crew *crew)
{
	for (unsigned int i = 0; i < TRIES; i++) {
		if (pthread_mutex_trylock(&crew->lock) == 0)
			return;
		sched_yield();
	}
	pthread_mutex_lock(&crew->lock);
}

bool
crew_next(struct crew *crew, struct batch *batch)
{
	bool more;

	if (batch->paths.count > 0)
		cleanup_close(&batch->dir);
	strlist_free(&batch->paths);
	*batch = (struct batch){ .dir = -1 };
	take_turn(crew);
	if ((more = !crew->done))
		fill_batch(crew, batch);
	if (!crew->hired && !crew->done &&
	    crew->files + walk_dir(crew->walk)->count > SOLO_FILES) {
		crew->hired = true;
		threadpool_offer(&crew->walk->job->view->pool, &crew->errand);
	}
	pthread_mutex_unlock(&crew->lock);
	return more;
}

void
crew_stop(struct crew *crew)
{
	/* Under the lock, so that no batch is cut short by chance. */
	pthread_mutex_lock(&crew->lock);
	crew->done = true;
	pthread_mutex_unlock(&crew->lock);
}

void
crew_run(struct walk *walk, const struct crew_ops *ops, void *arg)
{
	struct crew crew = {
		.ops = ops,
		.arg = arg,
		.errand = { take_part, &crew },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.walk = walk,
	};

	take_part(&crew);
	threadpool_recall(&walk->job->view->pool, &crew.errand);
}
