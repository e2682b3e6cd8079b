/* Two processes: the reason writer, and a parent that continues the stopped commands if the writer cannot. */
#include "reason_writer.h"

#include <err.h>
#include <linux/bpf.h>
#include <linux/membarrier.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "exit_status.h"
#include "refusals.h"
#include "stderr_note.h"
#include "use_map.h"
#include "watchdog.h"

enum {
	PROGRAM_FD = 3,
	RING_FD,
	REASONS_FD,
	STALL_NS = 500000000,
	NICENESS = -10,
};

static const char PENDING[] =
	"agentknox: approval is pending, unless the user has denied it. Ask them to run "
	"`akctl approvals`; once it is given, a retry of the same command passes.\n";

static bool find_reason(struct reason_key key, char *text)
{
	key.asks = 0;
	return use_map(BPF_MAP_LOOKUP_ELEM, REASONS_FD, &key, text);
}

/* Adds the list of the refused file's keys, if the daemon has one. */
static void add_keys(struct reason_key key, char *text)
{
	struct reason_key list = {.asks = key.asks & ~1};

	if (list.asks)
		use_map(BPF_MAP_LOOKUP_ELEM, REASONS_FD, &list, text + strlen(text));
}

static void explain(const struct reason_request *refusal)
{
	char text[2 * REASON_SIZE + sizeof(PENDING)];
	int stream = take_stderr(refusal->pid);

	if (stream >= 0 && find_reason(refusal->reason, text)) {
		add_keys(refusal->reason, text);
		strcat(text, refusal->reason.asks & 1 ? PENDING : "");
		write_note(stream, refusal->pid, refusal->inode, text);
	}
	close(stream);
}

static void drain(bool explaining)
{
	struct reason_request refusal;
	unsigned long place;

	while (peek_refusal(&refusal, &place)) {
		if (explaining && refusal.stopped == STOPPED_TO_EXIT)
			make_exit(refusal.pid);
		else if (explaining)
			explain(&refusal);
		if (refusal.stopped)
			kill(refusal.pid, SIGCONT);
		drop_refusal(place);
	}
}

/* Call after closing the link. Waits for a BPF program that was still running, and handles its records. */
static void drain_last(bool explaining)
{
	drain(explaining);
	syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
	drain(explaining);
}

static int attach(void)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.raw_tracepoint.prog_fd = PROGRAM_FD;
	int link = syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attr, sizeof(attr));

	if (link < 0)
		err(1, "cannot attach the reason writer's program");
	return link;
}

static _Noreturn void run_writer(const sigset_t *endings)
{
	struct pollfd sources[] = {
		{RING_FD, POLLIN}, {STDIN_FILENO, POLLIN}, {signalfd(-1, endings, 0), POLLIN}};
	int link = -1;
	char wanted;

	prctl(PR_SET_NAME, "reason-writer");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	while (poll(sources, 3, -1), !sources[2].revents) {
		drain(true);
		if (!sources[1].revents)
			continue;
		if (read(STDIN_FILENO, &wanted, 1) != 1)
			break;
		if (!wanted)
			close(link);
		link = !wanted ? -1 : link < 0 ? attach() : link;
	}
	if (link >= 0) {
		close(link);
		drain_last(true);
	}
	_exit(0);
}

static bool is_stalled(void)
{
	struct reason_request oldest;
	struct timespec now;
	unsigned long place;

	return peek_refusal(&oldest, &place) && !clock_gettime(CLOCK_MONOTONIC, &now) &&
	       (__s64)(now.tv_sec * 1000000000ULL + now.tv_nsec - oldest.time_ns) > STALL_NS;
}

void tell(void)
{
	sigset_t endings;
	int status = 0;

	sigemptyset(&endings);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_SETMASK, &endings, NULL);
	signal(SIGPIPE, SIG_IGN);
	prctl(PR_SET_NAME, "reason-watchdog");
	closefrom(REASONS_FD + 1);
	open_refusals(RING_FD);
	/* Stopped commands wait for these two processes, and a killed command's reason must be written before
	 * it exits. */
	if (sched_setscheduler(0, SCHED_RR, &(struct sched_param){1}))
		setpriority(PRIO_PROCESS, 0, NICENESS);

	pid_t writer = fork();

	if (!writer)
		run_writer(&endings);
	struct pollfd gone = {syscall(SYS_pidfd_open, writer, 0), POLLIN};

	if (gone.fd < 0)
		err(1, "cannot start the reason writer");
	dprintf(STDOUT_FILENO, "%d\n", writer);
	/* A reason writer that is stuck in a file system can outlast SIGKILL. */
	for (bool failed = false; poll(&gone, 1, TICK_MS) <= 0;) {
		if (!(failed |= is_stalled()))
			continue;
		kill(writer, SIGKILL);
		drain(false);
	}
	waitpid(writer, &status, 0);
	if (status)
		drain_last(false);
	_exit(status != 0);
}
