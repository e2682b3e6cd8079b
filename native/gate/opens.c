#include "opens.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "decision.h"
#include "shared/syscalls.h"
#include "thread.h"
#include "watchdog.h"

enum {
	/* Threads that wait for an event. More are started for as long as a slow filesystem holds some up. */
	IDLE_THREADS = 3,
	/* Processes outside any session wait for these threads. */
	NICENESS = -10,
	FRESH_SECONDS = 2,
	SLEEP_ATTEMPTS = 1000,
	SLEEP_INTERVAL_US = 50,
	/* __FMODE_EXEC, which the kernel adds to the flags of a program that it opens to run. */
	OPEN_TO_RUN = 0x20,
};

static int group;
static atomic_int idle;

/* The kernel shows a thread's system call only once the thread is asleep. */
static bool read_system_call(pid_t tid, char *text, size_t size)
{
	char path[32];
	bool known = false;

	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	int fd = open(path, O_RDONLY);

	for (int attempt = 0; fd >= 0 && attempt < SLEEP_ATTEMPTS; attempt++) {
		ssize_t length = pread(fd, text, size - 1, 0);

		if (length <= 0)
			break;
		text[length] = 0;
		if ((known = strcmp(text, "running\n")))
			break;
		usleep(SLEEP_INTERVAL_US);
	}
	if (fd >= 0)
		close(fd);
	return known;
}

/*
 * For flags that lie in memory, as with openat2 and io_uring, where they can change after the kernel has read
 * them. An opener already counts as a writer while it waits, and a read lease is granted only on a file that
 * has none.
 */
static unsigned widest_flags(int file)
{
	struct stat status;

	if (!fstat(file, &status) && S_ISDIR(status.st_mode))
		return O_RDONLY;
	if (fcntl(file, F_SETLEASE, F_RDLCK))
		return O_RDWR;
	fcntl(file, F_SETLEASE, F_UNLCK);
	return O_RDONLY;
}

/* The caller's ABI is not shown. Of the numbers tested below, none opens a file in the other ABI. */
#define IS_EITHER(number, name) (IS_CALL(number, false, name) || IS_CALL(number, true, name))

/* The event has no flags, so they come from the waiting thread's registers. */
static unsigned flags_of(pid_t tid, int file)
{
	char text[256];
	int number;
	unsigned long second, third, instruction;

	if (!read_system_call(tid, text, sizeof(text)) ||
	    sscanf(text, "%d %*x %lx %lx %*x %*x %*x %*x %lx", &number, &second, &third, &instruction) != 4)
		return widest_flags(file);
	/* An io_uring worker shows the registers of the thread that made it, with no instruction pointer. */
	if (!instruction)
		return widest_flags(file);
	number = without_x32(number);
	if (IS_EITHER(number, open))
		return second & ~OPEN_TO_RUN;
	if (IS_EITHER(number, openat))
		return third & ~OPEN_TO_RUN;
	if (IS_EITHER(number, creat))
		return O_WRONLY | O_CREAT | O_TRUNC;
	if (IS_EITHER(number, execve) || IS_EITHER(number, execveat))
		return O_RDONLY | OPEN_TO_RUN;
	return widest_flags(file);
}

/* The event comes after the open has created its file, and does not say whether it did. */
static bool is_fresh(int file)
{
	struct statx status;

	if (statx(file, "", AT_EMPTY_PATH, STATX_TYPE | STATX_SIZE | STATX_BTIME | STATX_CTIME, &status))
		return false;
	time_t born = (status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_ctime).tv_sec;

	return S_ISREG(status.stx_mode) && !status.stx_size && time(NULL) - born <= FRESH_SECONDS;
}

static void answer(const struct fanotify_event_metadata *event)
{
	struct fanotify_response response = {event->fd, FAN_ALLOW};

	if (is_member(event->pid) && is_refused(&(struct question){
					     .kind = ASK_OPEN,
					     .tid = event->pid,
					     .value = flags_of(event->pid, event->fd),
					     .subject = {.fd = event->fd, .fresh = is_fresh(event->fd)},
				     }))
		response.response = FAN_DENY;
	/* This fails only if the opener was killed meanwhile. */
	if (write(group, &response, sizeof(response)) < 0 && errno != ENOENT)
		err(1, "cannot answer an open");
	close(event->fd);
}

static void *work(void *unused);

static int add_thread(void)
{
	int failed = start_thread(work, NULL);

	idle += !failed;
	return failed;
}

/* Taking an event opens its file, which may take any time. So the last idle thread first starts another. */
static void *work(void *unused)
{
	struct fanotify_event_metadata event;

	setpriority(PRIO_PROCESS, gettid(), NICENESS);
	for (;;) {
		feed_watchdog();
		bool ready = poll(&(struct pollfd){group, POLLIN}, 1, TICK_MS) > 0;
		int others = --idle;

		if (!ready && others >= IDLE_THREADS)
			return NULL;
		if (ready && others <= 0)
			add_thread();
		if (ready && read(group, &event, sizeof(event)) == sizeof(event))
			answer(&event);
		idle++;
	}
}

void answer_opens(int fd)
{
	group = fd;
	/* Sent when a writer meets a lease. */
	signal(SIGIO, SIG_IGN);
	for (int i = 0; i < IDLE_THREADS; i++)
		if (add_thread())
			err(1, "cannot start a thread");
}
