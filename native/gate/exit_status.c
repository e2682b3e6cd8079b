#include "exit_status.h"

#include <linux/types.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "architecture.h"

/* Guards against a process that has taken over the id. */
static bool is_doomed(pid_t pid)
{
	siginfo_t pending[8];
	struct __ptrace_peeksiginfo_args range = {0, PTRACE_PEEKSIGINFO_SHARED,
						  sizeof(pending) / sizeof(*pending)};

	for (long left = ptrace(PTRACE_PEEKSIGINFO, pid, &range, pending); left > 0; left--)
		if (pending[left - 1].si_signo == SIGSYS && pending[left - 1].si_code == SI_KERNEL)
			return true;
	return false;
}

/* Writes the code over the instructions that the process would run next, in its private copy of the page. */
static bool plant_exit(pid_t pid)
{
	static const union {
		char bytes[2 * sizeof(long)];
		long words[2];
	} code = {EXIT_126_CODE};
	struct __ptrace_syscall_info place;

	return ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(place), &place) > 0 &&
	       place.arch == AUDIT_ARCH_64 &&
	       !ptrace(PTRACE_POKETEXT, pid, place.instruction_pointer, code.words[0]) &&
	       !ptrace(PTRACE_POKETEXT, pid, place.instruction_pointer + sizeof(long), code.words[1]);
}

void make_exit(pid_t pid)
{
	__u64 every_signal = ~0ULL;
	int status;

	if (ptrace(PTRACE_SEIZE, pid, 0, 0))
		return;
	ptrace(PTRACE_INTERRUPT, pid, 0, 0);
	if (waitpid(pid, &status, __WALL) < 0 || !WIFSTOPPED(status))
		return;
	if (is_doomed(pid) && plant_exit(pid))
		ptrace(PTRACE_SETSIGMASK, pid, sizeof(every_signal), &every_signal);
	/* If it stopped on its way to handling a signal, it still gets that signal. */
	if (ptrace(PTRACE_DETACH, pid, 0, status >> 16 ? 0 : WSTOPSIG(status)))
		waitpid(pid, &status, __WALL);
}
