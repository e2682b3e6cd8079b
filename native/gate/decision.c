#include "decision.h"

#include <linux/bpf.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "use_map.h"

/* One pass over the map can miss a process that forks and exits meanwhile. */
enum {
	QUIET_PASSES = 10,
	PASS_INTERVAL_US = 5000
};

static atomic_int program_fd = -1, members_fd = -1;

/* Keeps the descriptor's number, so that no other thread can see it closed. */
static void replace(atomic_int *slot, int fd)
{
	int empty = -1;

	if (atomic_compare_exchange_strong(slot, &empty, fd))
		return;
	dup2(fd, *slot);
	close(fd);
}

void use_program(int program, int members)
{
	replace(&members_fd, members);
	replace(&program_fd, program);
}

bool has_program(void)
{
	return program_fd >= 0;
}

int run_program(int program, void *context, size_t size)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = program;
	attr.test.ctx_in = (__u64)context;
	attr.test.ctx_size_in = size;
	return syscall(SYS_bpf, BPF_PROG_RUN, &attr, sizeof(attr)) ? -1 : (int)attr.test.retval;
}

bool refuses(int answer)
{
	return answer != ANSWER_ALLOW && answer != ANSWER_STRANGER;
}

int ask(struct question *question)
{
	return run_program(program_fd, question, sizeof(*question));
}

bool is_refused(const struct question *question)
{
	struct question copy = *question;

	return refuses(ask(&copy));
}

bool is_member(pid_t tid)
{
	return ask(&(struct question){.kind = ASK_MEMBER, .tid = tid}) == ANSWER_ALLOW;
}

bool next_member(const __u32 *after, __u32 *next)
{
	return use_map(BPF_MAP_GET_NEXT_KEY, members_fd, after, next);
}

bool any_members(void)
{
	__u32 pid = 0;

	for (bool found = next_member(NULL, &pid); found; found = next_member(&pid, &pid))
		if (is_member(pid))
			return true;
	return false;
}

/* Returns whether the process was a live member. The pidfd comes first, so that a reused id is never hit. */
static bool kill_member(pid_t pid)
{
	struct pollfd exited = {syscall(SYS_pidfd_open, pid, 0), POLLIN};

	if (exited.fd < 0)
		return false;
	bool alive = is_member(pid) && poll(&exited, 1, 0) == 0;

	if (alive)
		syscall(SYS_pidfd_send_signal, exited.fd, SIGKILL, NULL, 0);
	close(exited.fd);
	return alive;
}

void kill_members(void)
{
	__u32 pid = 0;

	for (int quiet = 0; quiet < QUIET_PASSES && next_member(NULL, &pid); usleep(PASS_INTERVAL_US)) {
		quiet++;
		do {
			if (kill_member(pid))
				quiet = 0;
		} while (next_member(&pid, &pid));
	}
}
