/* Builds the seccomp program from the table of calls. */
#include "filter.h"

#include <errno.h>
#include <linux/filter.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "architecture.h"
#include "calls.h"
#include "seccomp_abi.h"

static struct sock_filter code[BPF_MAXINSNS];
static unsigned short length;

static void emit(__u16 operation, __u32 operand, __u8 if_true, __u8 if_false)
{
	code[length++] = (struct sock_filter){operation, if_true, if_false, operand};
}

static void load(size_t offset)
{
	emit(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
}

static void give(__u32 action)
{
	emit(BPF_RET | BPF_K, action, 0, 0);
}

static void emit_call(const struct call *call, int number)
{
	size_t argument = offsetof(struct seccomp_data, args) + call->when.argument * sizeof(__u64);
	unsigned short test = length;

	emit(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 0);
	/* Each test falls through to the action, or jumps over it. */
	switch (call->when.test) {
	case ALWAYS:
		break;
	case IF_SET:
		load(argument);
		emit(BPF_JMP | BPF_JSET | BPF_K, call->when.bits, 0, 1);
		break;
	case IF_CLEAR:
		load(argument);
		emit(BPF_JMP | BPF_JSET | BPF_K, call->when.bits, 1, 0);
		break;
	case IF_NOT_NULL:
		load(argument);
		emit(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 2);
		load(argument + sizeof(__u32));
		emit(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0);
		break;
	}
	give(call->judge ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | call->value);
	if (call->when.test != ALWAYS)
		give(SECCOMP_RET_ALLOW);
	code[test].jf = length - test - 1;
}

/* A gate that the first release left running fails any other call. */
static bool is_in_first_release(const struct call *call)
{
	return call->judge != judge_sigreturn && call->judge != judge_signal;
}

static void emit_calls(enum abi abi, bool x32, bool restarts)
{
	for (const struct call *call = calls; call < calls + call_count; call++)
		if (call->number[abi] != ABSENT && (restarts || is_in_first_release(call)))
			emit_call(call, x32 ? as_x32(call->number[abi]) : call->number[abi]);
}

static void emit_abi(enum abi abi, __u32 architecture, bool restarts)
{
	emit(BPF_JMP | BPF_JEQ | BPF_K, architecture, 1, 0);
	unsigned short skip = length;

	emit(BPF_JMP | BPF_JA, 0, 0, 0);
	load(offsetof(struct seccomp_data, nr));
	emit_calls(abi, false, restarts);
	if (architecture == AUDIT_ARCH_X86_64)
		emit_calls(abi, true, restarts);
	give(SECCOMP_RET_ALLOW);
	code[skip].k = length - skip - 1;
}

int install_filter(bool restarts)
{
	/* Without SPEC_ALLOW, older kernels slow a filtered process down with speculation barriers. */
	unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;

	load(offsetof(struct seccomp_data, arch));
	emit_abi(ABI_64, AUDIT_ARCH_64, restarts);
	emit_abi(ABI_32, AUDIT_ARCH_32, restarts);
	give(SECCOMP_RET_KILL_PROCESS);

	struct sock_fprog program = {length, code};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return -1;
	int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			       flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);

	if (listener < 0 && errno == EINVAL)
		listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
	return listener;
}
