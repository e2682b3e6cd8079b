#include "as_caller.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/securebits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	STACK_SIZE = 32 * 1024,
	MAX_GROUPS = 1024,
};

struct attempt {
	long number;
	const long *args;
	long result;
	pid_t gate;
	/* The caller's user namespace. */
	int users;
	/* Real, effective and saved. FUSE compares all three. */
	unsigned uid[3], gid[3];
	gid_t groups[MAX_GROUPS];
	int group_count;
};

static long make_call(long number, const long *args)
{
	long result = syscall(number, args[0], args[1], args[2], args[3], args[4]);

	return result < 0 ? -errno : result;
}

static bool read_ids(pid_t tid, struct attempt *attempt)
{
	char path[32], *line = NULL;
	size_t room = 0;
	int found = 0, used;

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	FILE *status = fopen(path, "r");

	while (status && getline(&line, &room, status) > 0) {
		unsigned *uid = attempt->uid, *gid = attempt->gid;

		found += sscanf(line, "Uid: %u %u %u", uid, uid + 1, uid + 2) == 3;
		found += sscanf(line, "Gid: %u %u %u", gid, gid + 1, gid + 2) == 3;
		if (sscanf(line, "Groups:%n%u", &used, attempt->groups) != 1)
			continue;
		for (char *rest = line + used;
		     attempt->group_count < MAX_GROUPS &&
		     sscanf(rest, "%u%n", &attempt->groups[attempt->group_count], &used) == 1;
		     rest += used)
			attempt->group_count++;
	}
	free(line);
	if (status)
		fclose(status);
	return found == 2;
}

/*
 * A FUSE mount that was made in a user namespace admits nobody outside it. Whoever owns that namespace could
 * trace a dumpable process in it, and this one shares the gate's memory. A change of ids leaves it dumpable
 * only where fs.suid_dumpable is 1. Joining the namespace that the gate is in already fails, harmlessly.
 */
static void join_users(int users)
{
	if (prctl(PR_GET_DUMPABLE) != 1)
		syscall(SYS_setns, users, CLONE_NEWUSER);
}

/*
 * Runs in a process that shares the gate's memory and descriptors. A thread would not do, since its user
 * could signal the whole gate through it. It keeps root's capabilities, so its user cannot trace it. The
 * calls are raw because libc's would change the ids of the gate's threads too.
 */
static int try_as_caller(void *argument)
{
	struct attempt *attempt = argument;
	const unsigned *uid = attempt->uid, *gid = attempt->gid;

	if (prctl(PR_SET_DUMPABLE, 0) || prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) ||
	    syscall(SYS_setgroups, attempt->group_count, attempt->groups) ||
	    syscall(SYS_setresgid, gid[0], gid[1], gid[2]) || syscall(SYS_setresuid, uid[0], uid[1], uid[2]))
		return 0;
	join_users(attempt->users);
	if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == attempt->gate)
		attempt->result = make_call(attempt->number, attempt->args);
	return 0;
}

static long retry_as_caller(const struct caller *caller, long number, const long *args)
{
	struct attempt attempt = {number, args, -EACCES, getpid()};
	char stack[STACK_SIZE] __attribute__((aligned(16)));
	char users[32];
	sigset_t all, before;

	if (!read_ids(caller->tid, &attempt))
		return -EACCES;
	snprintf(users, sizeof(users), "/proc/%d/ns/user", caller->tid);
	attempt.users = open(users, O_RDONLY);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid_t child =
		clone(try_as_caller, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | CLONE_FILES, &attempt);

	if (child > 0)
		waitpid(child, NULL, __WCLONE);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(attempt.users);
	return attempt.result;
}

long call_for(const struct caller *caller, long number, const long args[5])
{
	long result = make_call(number, args);

	/* FUSE gives EOVERFLOW to a user whom the mount's namespace does not know. */
	return result == -EACCES || result == -EOVERFLOW ? retry_as_caller(caller, number, args) : result;
}
