/* Calls that reach into another process. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "calls.h"
#include "inner_ids.h"
#include "proc_self.h"

/* Linux 6.11. */
#define NS_GET_PID_FROM_PIDNS _IOR(0xb7, 0x6, int)
#define UNTRANSLATED INT_MIN

static int reach(struct caller *caller, pid_t host_id)
{
	if (host_id <= 0 || (getpgid(host_id) < 0 && errno == ESRCH))
		return 0;
	return ask_for(caller, (struct question){.kind = ASK_TRACE, .value = host_id});
}

/* Not above 0 if there is no such process. Older kernels cannot translate an id from another pid namespace.
 */
static pid_t host_id_of(const struct caller *caller, pid_t id)
{
	char path[32];

	if (id <= 0 || is_callers_pid_namespace(caller, AT_FDCWD, "/proc/self/ns/pid"))
		return id < 0 ? 0 : id;
	snprintf(path, sizeof(path), "/proc/%d/ns/pid", caller->tid);
	int namespace = open(path, O_RDONLY);

	/* An id that cannot be examined is taken for the gate's own, which no session may reach. */
	if (namespace < 0)
		return getpid();
	pid_t host_id = ioctl(namespace, NS_GET_PID_FROM_PIDNS, id);

	if (host_id < 0 && errno == ENOTTY)
		host_id = UNTRANSLATED;
	close(namespace);
	return host_id;
}

/* Where the kernel cannot translate the id, one that is no member's is refused. */
static int reach_by_id(struct caller *caller, pid_t id)
{
	pid_t host_id = host_id_of(caller, id);

	if (host_id != UNTRANSLATED)
		return reach(caller, host_id);
	return ask_for(caller, (struct question){.kind = ASK_TRACE, .value = member_known_as(caller, id)});
}

/* Returns 0 if the caller has no such pidfd. */
static pid_t host_id_behind(const struct caller *caller, int pidfd)
{
	char path[48];
	pid_t pids[MAX_PID_LEVELS];

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", caller->tid, pidfd);
	return read_numbers(AT_FDCWD, path, "Pid:", pids) ? pids[0] : 0;
}

int judge_ptrace(struct caller *caller, const struct call *call)
{
	if (caller->args[0] != PTRACE_ATTACH && caller->args[0] != PTRACE_SEIZE)
		return 0;
	return reach_by_id(caller, caller->args[1]);
}

int judge_process_vm(struct caller *caller, const struct call *call)
{
	return reach_by_id(caller, caller->args[0]);
}

int judge_pidfd_getfd(struct caller *caller, const struct call *call)
{
	pid_t host_id = host_id_behind(caller, caller->args[0]);

	return host_id ? reach(caller, host_id) : EBADF;
}

/* A process group is known by its leader. The caller's own group is its job, which it may signal. */
int judge_signal(struct caller *caller, const struct call *call)
{
	struct question question = {.kind = ASK_SIGNAL, .value = caller->args[1], .subject.fd = -1};
	pid_t id = caller->args[0];
	bool by_pidfd = call->shape[0] == 'd';
	char path[32];

	if (id == -1 && !by_pidfd)
		return is_callers_pid_namespace(caller, AT_FDCWD, "/proc/self/ns/pid")
			       ? ask_for(caller, question)
			       : 0;
	pid_t host_id = by_pidfd ? host_id_behind(caller, id) : host_id_of(caller, abs(id));

	if (host_id <= 0 || (id < 0 && host_id == getpgid(caller->tid)))
		return 0;
	snprintf(path, sizeof(path), "/proc/%d", host_id);
	if ((question.subject.fd = open(path, O_PATH)) < 0)
		return errno == ENOENT || errno == ESRCH ? 0 : EPERM;
	int error = ask_for(caller, question);

	close(question.subject.fd);
	return error;
}
