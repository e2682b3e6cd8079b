#include "taken_calls.h"

#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	SLOTS = 8192,
	/* A slot's owner, where it is not the descriptor of the listener that an adopted call waits on. */
	FREE = 0,
	THREAD = -1,
};

static struct seccomp_notif *calls;
static atomic_int owners[SLOTS], adopted;
static pthread_key_t own_slot;

/* Passes a slot from one owner to another. NULL if `from` has none. */
static struct seccomp_notif *pass_slot(int from, int to)
{
	for (int i = 0; i < SLOTS; i++)
		if (atomic_compare_exchange_strong(&owners[i], &(int){from}, to))
			return &calls[i];
	return NULL;
}

static void free_slot(void *slot)
{
	struct seccomp_notif *call = slot;

	*call = (struct seccomp_notif){};
	owners[call - calls] = FREE;
}

int init_taken_calls(void)
{
	int memory = memfd_create("taken-calls", 0);

	if (memory < 0 || ftruncate(memory, SLOTS * sizeof(*calls)) ||
	    (calls = mmap(NULL, SLOTS * sizeof(*calls), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)) ==
		    MAP_FAILED)
		err(1, "cannot make room for calls");
	pthread_key_create(&own_slot, free_slot);
	return memory;
}

int receive_call(int listener, struct seccomp_notif *out)
{
	struct seccomp_notif *slot = pthread_getspecific(own_slot),
			     *waiting = adopted ? pass_slot(listener, THREAD) : NULL;

	if (waiting) {
		adopted--;
		if (slot)
			free_slot(slot);
		pthread_setspecific(own_slot, waiting);
		*out = *waiting;
		return 0;
	}
	if (!slot)
		pthread_setspecific(own_slot, slot = pass_slot(FREE, THREAD));
	if (!slot)
		slot = out;
	*slot = (struct seccomp_notif){};
	int failed = ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, slot);

	*out = *slot;
	return failed;
}

void adopt_calls(int memory, int listener)
{
	const struct seccomp_notif *earlier =
		mmap(NULL, SLOTS * sizeof(*calls), PROT_READ, MAP_SHARED, memory, 0);
	struct seccomp_notif *slot;

	if (earlier == MAP_FAILED)
		return;
	for (const struct seccomp_notif *call = earlier; call < earlier + SLOTS; call++) {
		/* Each listener numbers its calls from a random start, so an id is valid on one alone. */
		if (!call->id || ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) ||
		    !(slot = pass_slot(FREE, listener)))
			continue;
		*slot = *call;
		adopted++;
	}
	munmap((void *)earlier, SLOTS * sizeof(*calls));
}
