/* Many threads that make the same kind of call at once, so that some are preempted inside a hook. */
#include "act.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
	THREADS_MAX = 256,
	KILLS_MAX = 4096
};

/* Shared, so that it outlives a process that is killed. */
static struct swarm {
	atomic_long tried, passed, refused, other;
	/* The kernel writes here whatever a thread gets to read. */
	char byte[THREADS_MAX];
} * swarm;

static pthread_barrier_t start;
static const char *directory;
static long wanted;
static int deletes;

static int read_byte(const char *path, long thread)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		return -1;
	int failed = read(fd, &swarm->byte[thread], 1) != 1;

	close(fd);
	return -failed;
}

static void *work(void *argument)
{
	long thread = (long)argument;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%ld/file", directory, thread);
	pthread_barrier_wait(&start);
	while (swarm->tried < wanted) {
		if (!(deletes ? unlink(path) : read_byte(path, thread)))
			swarm->passed++;
		else if (errno == EPERM)
			swarm->refused++;
		else if (errno == ENOENT)
			break;
		else
			swarm->other++;
		swarm->tried++;
	}
	return NULL;
}

static void run_threads(long count)
{
	pthread_t threads[THREADS_MAX];

	pthread_barrier_init(&start, NULL, count);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, (void *)i))
			_exit(1);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	_exit(0);
}

/*
 * swarm THREADS COUNT read|unlink DIR: thread n reads or deletes DIR/n/file, until COUNT tries have been made
 * in all. Each has a directory of its own, since a delete locks that. If the process is killed, another takes
 * over. Prints a tally.
 */
VERB(swarm, 4)
{
	long threads = atol(arg[0]), kills = -1, bytes = 0;
	int status;

	wanted = atol(arg[1]);
	deletes = !strcmp(arg[2], "unlink");
	directory = arg[3];
	swarm = mmap(NULL, sizeof(*swarm), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	errno = EINVAL;
	if (threads > THREADS_MAX || swarm == MAP_FAILED)
		return -1;
	do {
		pid_t child = fork();

		if (!child)
			run_threads(threads);
		if (child < 0 || waitpid(child, &status, 0) < 0)
			return -1;
	} while (++kills < KILLS_MAX && WIFSIGNALED(status));
	for (long i = 0; i < threads; i++)
		bytes += swarm->byte[i] != 0;
	return fprintf(out, "{\"passed\":%ld,\"refused\":%ld,\"other\":%ld,\"bytes\":%ld,\"kills\":%ld}",
		       swarm->passed, swarm->refused, swarm->other, bytes, kills);
}
