#include "watchdog.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/fanotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Ticks are counted instead of time, so that a suspend, which stops both processes, is no stall. */
enum {
	WAKE_TICKS = 3,
	STALL_TICKS = 8,
	NICENESS = -10
};

static struct {
	atomic_bool fed, has_listened;
	atomic_int daemon;
} * shared;

/* Returns once the gate has missed enough ticks in a row. A gate that was merely stopped is continued first.
 */
static void await_stall(int gate)
{
	for (int missed = 0; missed < STALL_TICKS;
	     missed = atomic_exchange(&shared->fed, false) ? 0 : missed + 1) {
		if (missed == WAKE_TICKS)
			syscall(SYS_pidfd_send_signal, gate, SIGCONT, NULL, 0);
		if (poll(&(struct pollfd){gate, POLLIN}, 1, TICK_MS) > 0)
			_exit(0);
	}
}

static bool has_daemon(void)
{
	struct pollfd exited = {syscall(SYS_pidfd_open, shared->daemon, 0), POLLIN};
	bool alive = exited.fd >= 0 && !poll(&exited, 1, 0);

	close(exited.fd);
	return alive;
}

static _Noreturn void watch(int gate, int group)
{
	prctl(PR_SET_NAME, "gate-watchdog");
	setpriority(PRIO_PROCESS, 0, NICENESS);
	/* Whoever holds the group keeps its openers waiting; whoever holds stderr, the daemon. */
	close(group);
	close(STDERR_FILENO);

	for (bool replaceable = false; !replaceable;) {
		await_stall(gate);
		int copy = syscall(SYS_pidfd_getfd, gate, group, 0);

		if ((replaceable = has_daemon() || !shared->has_listened))
			syscall(SYS_pidfd_send_signal, gate, SIGKILL, NULL, 0);
		/* A thread that is stuck in a filesystem can outlast SIGKILL, and would keep the marks in
		 * force. */
		fanotify_mark(copy, FAN_MARK_FLUSH, 0, AT_FDCWD, NULL);
		close(copy);
	}
	_exit(1);
}

pid_t start_watchdog(int group)
{
	int gate = syscall(SYS_pidfd_open, getpid(), 0);
	pid_t pid;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (gate < 0 || shared == MAP_FAILED || (pid = fork()) < 0)
		err(1, "cannot start the watchdog");
	if (!pid)
		watch(gate, group);
	close(gate);
	return pid;
}

void feed_watchdog(void)
{
	shared->fed = true;
}

void note_listener(void)
{
	shared->has_listened = true;
}

void note_daemon(pid_t pid)
{
	shared->daemon = pid;
}
