/*
 * Has a call made again if a signal interrupted its wait for the gate.
 *
 * The kernel ends such a wait with EINTR if the signal's handler lacks SA_RESTART, although the call has not
 * begun. So the filter also stops each return from a handler, and the gate changes the registers that are
 * about to be restored to what SA_RESTART would have saved. The program sees a signal that came just before
 * the call. No process is stopped or traced, so neither job control nor a debugger is disturbed.
 *
 * The return itself can be interrupted in the same way, and is then made again in the same way.
 */
#include <errno.h>
#include <sys/uio.h>

#include "architecture.h"
#include "calls.h"
#include "decision.h"
#include "seccomp_abi.h"

static bool read_register(struct caller *caller, __u64 registers, size_t index, __u64 *out)
{
	*out = 0;
	return read_memory(caller, registers + index * caller->register_size, out, caller->register_size);
}

/* `overwritten` is what the result's register held when the call was made. */
static void rewind_call(struct caller *caller, __u64 registers, struct frame frame, __u64 ip,
			__u64 overwritten)
{
	size_t word = caller->register_size;
	__u64 flags;

	if (!read_register(caller, registers, frame.flags, &flags))
		return;
	__u64 instruction = ip - call_instruction_size(word == sizeof(__u32), flags);
	struct iovec values[] = {{&overwritten, word}, {&instruction, word}};
	struct iovec places[] = {{(void *)(registers + frame.result * word), word},
				 {(void *)(registers + frame.ip * word), word}};

	/* If the caller no longer waits, that memory may hold something else by now. */
	if (!ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &caller->notification))
		process_vm_writev(caller->tid, values, 2, places, 2, 0);
}

/* Always lets the call go on: the code that makes it has nowhere to return to. */
int judge_sigreturn(struct caller *caller, const struct call *call)
{
	bool narrow = caller->register_size == sizeof(__u32);
	struct frame frame =
		frame_of(narrow, caller->number & X32_BIT, call->number[ABI_32] == NR_32(rt_sigreturn));
	struct question stack = {.kind = ASK_STACK, .tid = caller->tid};
	struct question restart = {.kind = ASK_RESTART, .tid = caller->tid};
	__u64 result;

	if (ask(&stack) != ANSWER_ALLOW)
		return 0;
	__u64 registers = stack.site.sp + frame.start;

	if (!read_register(caller, registers, frame.result, &result) || (int)result != -EINTR ||
	    !read_register(caller, registers, frame.sp, &restart.site.sp) ||
	    !read_register(caller, registers, frame.ip, &restart.site.ip))
		return 0;
	if (ask(&restart) == ANSWER_ALLOW)
		rewind_call(caller, registers, frame, restart.site.ip, restart.args);
	/* Another handler's return was interrupted. That must be made again even if the kernel has no note.
	 */
	else if (restart.site.ip == caller->ip)
		rewind_call(caller, registers, frame, caller->ip, caller->number);
	return 0;
}
