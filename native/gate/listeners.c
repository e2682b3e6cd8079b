#include "listeners.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "architecture.h"
#include "calls.h"
#include "held_calls.h"
#include "seccomp_abi.h"
#include "taken_calls.h"
#include "thread.h"

enum {
	MAX_WORKERS = 16,
	INTERRUPT = SIGUSR1
};

struct worker {
	struct listener *listener;
	pthread_t thread;
	bool running;
};

/* Idle workers all wake for each call, so a listener has just one for as long as that one keeps up. */
struct listener {
	LIST_ENTRY(listener) link;
	__u64 serial;
	int fd;
	atomic_bool closing;
	/* Workers that wait for a call. */
	atomic_int idle;
	/* Workers that wait for a person's answer. */
	atomic_int held;
	/* A call has been taken up since the last tick. */
	atomic_bool progress;
	struct worker workers[MAX_WORKERS];
};

static LIST_HEAD(, listener) listeners;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int judge(struct caller *caller, const struct seccomp_notif *notification)
{
	bool narrow = notification->data.arch == AUDIT_ARCH_32;
	const struct call *call = find_call(narrow ? ABI_32 : ABI_64, without_x32(notification->data.nr));

	if (!call || !call->judge)
		return ENOSYS;
	caller->notification = notification->id;
	caller->tid = notification->pid;
	caller->ip = notification->data.instruction_pointer;
	caller->number = notification->data.nr;
	caller->register_size = narrow ? sizeof(__u32) : sizeof(__u64);
	caller->pointer_size = caller->number & X32_BIT ? sizeof(__u32) : caller->register_size;
	for (size_t i = 0; i < 6; i++)
		caller->args[i] = narrow ? (__u32)notification->data.args[i] : notification->data.args[i];
	for (size_t i = 0; i < CACHED_PAGES; i++)
		caller->pages[i].filled = false;
	return call->judge(caller, call);
}

/* Returns false if this worker is no longer needed. */
static bool serve_one(struct listener *listener, struct caller *caller)
{
	struct seccomp_notif notification = {};

	if (atomic_fetch_add(&listener->idle, 1) > 0) {
		listener->idle--;
		return false;
	}
	int failed = receive_call(listener->fd, &notification);

	listener->idle--;
	if (failed) {
		struct pollfd unused = {listener->fd};

		if (poll(&unused, 1, 0) > 0 && unused.revents & POLLHUP)
			listener->closing = true;
		return true;
	}
	listener->progress = true;
	int error = judge(caller, &notification);

	while (error && await_approval(caller, &listener->held))
		error = judge(caller, &notification);
	struct seccomp_notif_resp response = {
		.id = notification.id,
		.error = -error,
		.flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE,
	};

	ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_SEND, &response);
	return true;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct listener *listener = worker->listener;
	struct caller *caller = malloc(sizeof(*caller));

	if (caller) {
		caller->listener = listener->fd;
		caller->held_ns = 0;
		caller->starts = open_starts();
		while (!listener->closing && serve_one(listener, caller))
			continue;
		close_starts(&caller->starts);
	}
	free(caller);
	pthread_mutex_lock(&lock);
	worker->running = false;
	pthread_mutex_unlock(&lock);
	return NULL;
}

static int add_worker(struct listener *listener)
{
	for (struct worker *worker = listener->workers; worker < listener->workers + MAX_WORKERS; worker++) {
		if (worker->running)
			continue;
		worker->listener = listener;
		int error = pthread_create(&worker->thread, NULL, work, worker);

		worker->running = !error;
		return error ?: pthread_detach(worker->thread);
	}
	return EAGAIN;
}

/* Interrupts the workers, and frees the listener once they have all gone. */
static void wind_up(struct listener *listener)
{
	bool in_use = false;

	for (struct worker *worker = listener->workers; worker < listener->workers + MAX_WORKERS; worker++) {
		if (worker->running)
			pthread_kill(worker->thread, INTERRUPT);
		in_use |= worker->running;
	}
	if (in_use)
		return;
	LIST_REMOVE(listener, link);
	close(listener->fd);
	free(listener);
}

static void on_interrupt(int signal)
{
}

void init_listeners(void)
{
	sigaction(INTERRUPT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
}

int add_listener(__u64 serial, int fd)
{
	struct listener *listener = NULL;
	__u64 any_id = 0;
	int error = 0;

	/* Only a listener says of a notification that it has no such thing. */
	if (ioctl(fd, SECCOMP_IOCTL_NOTIF_ID_VALID, &any_id) == 0 || errno != ENOENT)
		error = EBADF;
	else if (!(listener = calloc(1, sizeof(*listener))))
		error = ENOMEM;
	if (!error) {
		listener->serial = serial;
		listener->fd = fd;
		ioctl(fd, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
		pthread_mutex_lock(&lock);
		if (!(error = add_worker(listener)))
			LIST_INSERT_HEAD(&listeners, listener, link);
		pthread_mutex_unlock(&lock);
	}
	if (error) {
		free(listener);
		close(fd);
	}
	return error;
}

void release_listeners(__u64 serial)
{
	pthread_mutex_lock(&lock);
	for (struct listener *listener = LIST_FIRST(&listeners); listener;
	     listener = LIST_NEXT(listener, link))
		if (listener->serial == serial)
			listener->closing = true;
	pthread_mutex_unlock(&lock);
}

void hand_over_listeners(__u64 from, __u64 to)
{
	pthread_mutex_lock(&lock);
	for (struct listener *listener = LIST_FIRST(&listeners); listener;
	     listener = LIST_NEXT(listener, link))
		if (listener->serial == from)
			listener->serial = to;
	pthread_mutex_unlock(&lock);
}

bool tend_listeners(void)
{
	pthread_mutex_lock(&lock);
	for (struct listener *listener = LIST_FIRST(&listeners), *next; listener; listener = next) {
		struct pollfd state = {listener->fd, POLLIN};

		next = LIST_NEXT(listener, link);
		poll(&state, 1, 0);
		if (state.revents & POLLHUP)
			listener->closing = true;
		if (listener->closing)
			wind_up(listener);
		else if (!atomic_exchange(&listener->progress, false) && state.revents & POLLIN &&
			 !listener->idle)
			add_worker(listener);
	}
	bool any = !LIST_EMPTY(&listeners);

	pthread_mutex_unlock(&lock);
	return any;
}

void print_listeners(FILE *out)
{
	pthread_mutex_lock(&lock);
	for (struct listener *listener = LIST_FIRST(&listeners); listener;
	     listener = LIST_NEXT(listener, link))
		if (!listener->closing)
			fprintf(out, " %llu:%dL", listener->serial, listener->fd);
	pthread_mutex_unlock(&lock);
}
