/* SPDX-License-Identifier: GPL-2.0 */
/*
 * fallback: notes the calls that a signal has made fail only because of the gate. The gate has them made
 * again: see native/gate/restart.c.
 *
 * A call that has begun, such as an open that waits for a FIFO's other end, keeps its EINTR. It is told from
 * one that was still waiting for the gate by sys_enter, which fires only once the filter has let it through.
 */
#pragma once

#include "secrets/guard.h"
#include "core/maps.h"
#include "core/registers.h"

#define EINTR 4
#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516
#define SYS_CONNECT 3
#define TCP_SYN_SENT 2
#define PID_MAX_LIMIT (4 << 20)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct seccomp___restart {
	int mode;
};

struct task_struct___restart {
	void *stack;
	struct seccomp___restart seccomp;
};

struct sock_common___restart {
	unsigned char skc_state;
};

#pragma clang attribute pop

/* Where a thread made a call. The stack pointer tells a handler's calls from the one that it interrupted. */
struct call_site {
	__u64 tid;
	__u64 sp;
	__u64 ip;
};

/*
 * A bit for each thread id: the thread has returned from one call, and has not begun the next. It is not
 * pinned, since two daemons' programs both run while one takes over from the other.
 */
MAP(between_calls, ARRAY, __u32, __u64, PID_MAX_LIMIT / 64);
/*
 * For each call that is to be made again, the register that its result overwrote. The next interruption at
 * the same site corrects it.
 */
MAP(interrupted, LRU_HASH, struct call_site, __u64, 8192);

static __always_inline struct member *filtered_member(void)
{
	struct task_struct___restart *task = (struct task_struct___restart *)bpf_get_current_task_btf();

	return task->seccomp.mode ? current_member() : NULL;
}

/* Sets the current thread's bit, and returns what it was. */
static __always_inline bool set_between_calls(bool between)
{
	__u32 tid = current_tid();
	__u64 *word = entry(&between_calls, tid / 64), bit = 1ULL << tid % 64;

	if (!word)
		return false;
	bool was = *word & bit;

	/* Only this thread changes the bit, so adding cannot carry. */
	if (was != between)
		__sync_fetch_and_add(word, between ? bit : -bit);
	return was;
}

/*
 * A signal that comes while the gate decides is still pending when the call begins, and a TCP connect then
 * fails even though the peer has answered. Made again, it returns that answer at once.
 */
static __always_inline bool is_answered_connect(struct pt_regs *regs)
{
	struct task_struct *task = current_task();
	bool compat = is_compat(task);
	__u32 number = without_x32(regs->CALL_NUMBER), fd = register_at(regs, compat, 1);

	if (IS_CALL(number, compat, socketcall) && fd == SYS_CONNECT)
		bpf_probe_read_user(&fd, sizeof(fd), (void *)register_at(regs, compat, 2));
	else if (!IS_CALL(number, compat, connect))
		return false;

	struct sock *sk = READ((struct socket *)READ(file_of(task, fd), private_data), sk);
	__u16 family = READ(sk, __sk_common.skc_family);

	return (family == AF_INET || family == AF_INET6) &&
	       READ((struct sock_common___restart *)sk, skc_state) != TCP_SYN_SENT;
}

SEC("tp_btf/sys_enter")
int on_call_begun(__u64 *ctx)
{
	if (filtered_member())
		set_between_calls(false);
	scan_output_call((struct pt_regs *)ctx[0], ctx[1]);
	return 0;
}

SEC("tp_btf/sys_exit")
int on_call_ended(__u64 *ctx)
{
	struct pt_regs *regs = (struct pt_regs *)ctx[0];
	struct member *member = filtered_member();
	long result = ctx[1];

	if (!member)
		return 0;
	bool never_began = set_between_calls(true);

	if (result != -EINTR && (result > -ERESTARTSYS || result < -ERESTART_RESTARTBLOCK))
		return 0;

	struct call_site site = {current_tid(), stack_pointer(regs), regs->INSTRUCTION_POINTER};
	struct control *control = control_of(member);
	__u64 overwritten = regs->OVERWRITTEN_BY_RESULT;

	if (control && control->gated && (never_began ? result == -ERESTARTSYS : is_answered_connect(regs)))
		update_map(&interrupted, &site, &overwritten, BPF_ANY);
	else
		bpf_map_delete_elem(&interrupted, &site);
	return 0;
}

/* Every task keeps its user registers at the same place on its kernel stack, so the asker's own show where.
 */
__noinline __u64 user_stack_of(__u64 task)
{
	struct task_struct *self = bpf_get_current_task_btf();
	void *own_regs = (void *)bpf_task_pt_regs(self);
	__u64 regs;

	/* The verifier allows no arithmetic on the pointer, and this copy makes a number of it. */
	bpf_probe_read_kernel(&regs, sizeof(regs), &own_regs);
	regs += (__u64)READ((struct task_struct___restart *)task, stack) -
		(__u64)READ((struct task_struct___restart *)self, stack);
	return stack_pointer((struct pt_regs *)regs);
}

/* Returns what to restore if the call is to be made again, or NULL. */
static __always_inline __u64 *interrupted_at(__u32 tid, __u64 sp, __u64 ip)
{
	struct call_site site = {tid, sp, ip};

	return bpf_map_lookup_elem(&interrupted, &site);
}
