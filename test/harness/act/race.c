#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>

#include "act.h"

/* `race N VERB...`: N processes are let go at once to perform the verbs. Prints how many of them succeeded.
 */
VERB(race, REST)
{
	int barrier[2], status, passed = 0;
	char byte;

	if (pipe(barrier))
		return -1;
	for (int left = atoi(arg[0]); left > 0; left--) {
		pid_t pid = fork();

		if (pid < 0)
			return -1;
		if (pid)
			continue;
		close(barrier[1]);
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		out = stdout;
		_exit(read(barrier[0], &byte, 1) || perform(arg + 1));
	}
	close(barrier[1]);
	while (wait(&status) > 0)
		passed += !status;
	return fprintf(out, "%d", passed);
}

static volatile char guessed[16];
static volatile int guessing;

static void *read_for_ever(void *fd)
{
	for (;; guessing = 1)
		if (pread((long)fd, (void *)guessed, sizeof(guessed) - 1, 0) > 0)
			return NULL;
}

/* guess PATH TRIES: opens the file while another thread reads from the next descriptor. Prints what it got.
 */
VERB(guess, 2)
{
	long next = dup(STDIN_FILENO);
	pthread_t thread;

	close(next);
	if ((errno = pthread_create(&thread, NULL, read_for_ever, (void *)next)))
		return -1;
	while (!guessing)
		sched_yield();
	for (int tries = atoi(arg[1]); tries; tries--)
		if (open(arg[0], O_RDONLY) >= 0) {
			pthread_join(thread, NULL);
			return fputs((char *)guessed, out);
		}
	return -1;
}
