/* SPDX-License-Identifier: GPL-2.0 */
/*
 * bpf-trace: a hook is a chain of programs on one `security_*` function.
 *
 * Only an fmod_ret program can refuse there, and the kernel skips one while another task on that CPU is
 * preempted inside it. A judgement is long, so racing threads would soon be preempted in every copy of it.
 * Hence the chain, in the order in which it runs:
 *
 *   probe    A kprobe, which is never preempted. It judges, and leaves its verdict in the thread's relay.
 *   trace    An fmod_ret program that returns that verdict. If the probe left none, it judges.
 *   spares   Three more that return the verdict. If there is none, they refuse.
 *
 * hooks/chain_end.h deals with what gets past them all.
 */
#pragma once

#include "core/registers.h"
#include "decision/case.h"

/* The kind of program that a hook's body has been compiled into. */
enum way {
	WAY_LSM,
	WAY_PROBE,
	WAY_TRACE
};

/* What a body returns in a probe, to leave the judging to the next program. */
#define UNDECIDED 1

enum link {
	LINK_TRACE = 1,
	LINK_SPARE1 = 2,
	LINK_SPARE2 = 4,
	LINK_SPARE3 = 8
};

/* What one thread's programs hand on to each other. It is cleared as each system call returns. */
struct relay {
	/* The hook that has been judged, or 0. */
	__u32 hook;
	/* The links that have read this verdict. One that meets it again is in a later operation. */
	__u32 seen;
	/* The operation is refused, and no program has yet told the kernel. */
	bool owed;
	/* Some hook of this system call has been judged. */
	bool judged;
	/* The process has been sent SIGKILL, so the call in progress must get nowhere. */
	bool killed;
	/* The action of the latest refusal. */
	__u8 action;
	/* A socket on which the send in progress is refused. */
	__u64 refused_socket;
};

/* By the task's address. */
MAP(relays, LRU_HASH, __u64, struct relay, 16384);

/*
 * Set by the daemon while all of these programs are attached, and no later daemon's runs before them. At
 * other times a verdict can be missing, or be returned by another program, with nothing skipped.
 */
MAP(chain_whole, ARRAY, __u32, __u32, 1);

static __always_inline bool is_chain_whole(void)
{
	__u32 *whole = entry(&chain_whole, 0);

	return whole && *whole;
}

static __always_inline struct relay *find_relay(void)
{
	__u64 task = (__u64)current_task();

	return bpf_map_lookup_elem(&relays, &task);
}

STEP add_relay(void)
{
	__u64 task = (__u64)current_task();
	struct relay blank = {};

	return update_map(&relays, &task, &blank, BPF_NOEXIST);
}

static __always_inline struct relay *own_relay(void)
{
	return find_relay() ?: add_relay() ? NULL : find_relay();
}

/* An operation that was refused has gone ahead. Says so, and kills the process before it can use the result.
 * Returns false, and does neither, if the chain is not whole. */
STEP report_escape(__u32 action)
{
	struct member *member = current_member();

	if (!member || !is_chain_whole())
		return false;
	bpf_send_signal(SIGKILL);
	send_overload(member->slot, member->serial, current_pid(), action, OUTCOME_HAPPENED);
	return true;
}

/* Returns whether there is a relay for the verdict. */
STEP begin_judging(void)
{
	struct relay *relay = own_relay();

	if (!relay)
		return false;
	if (relay->owed)
		relay->killed = report_escape(relay->action);
	relay->hook = relay->owed = 0;
	return true;
}

STEP leave_verdict(__u32 hook, __u32 refused, __u32 seen)
{
	struct relay *relay = find_relay();

	if (relay) {
		relay->hook = hook;
		relay->seen = seen;
		relay->owed = refused;
		relay->judged = true;
	}
	return DONE;
}

/* Returns 0 or RESULT_REFUSE; or -1 if this operation has not been judged. */
STEP take_verdict(__u32 hook, __u32 link)
{
	struct relay *relay = find_relay();
	bool refused;

	if (!relay || relay->hook != hook || relay->seen & link)
		return -1;
	refused = relay->owed || relay->killed;
	relay->owed = false;
	relay->seen |= link;
	/* A refusal ends the chain. */
	if (refused || link == LINK_SPARE3)
		relay->hook = 0;
	return refused ? RESULT_REFUSE : 0;
}

STEP run_spare(__u32 hook, __u32 link)
{
	struct member *member = current_member();
	int verdict = member ? take_verdict(hook, link) : 0;

	if (!member || verdict >= 0)
		return verdict;
	if (!is_chain_whole() || !overloaded())
		return 0;
	send_overload(member->slot, member->serial, current_pid(), 0, OUTCOME_REFUSED);
	return RESULT_REFUSE;
}

#define SPARE(name, function, hook, n)                                                                       \
	SEC("fmod_ret/" function) int name##_spare##n(__u64 *ctx)                                            \
	{                                                                                                    \
		return errno_of(run_spare(hook, LINK_SPARE##n) & RESULT_REFUSE);                             \
	}

/* The programs of one hook, whose body is `judge`. `hook` is a number that no other hook has. */
#define CHAIN(name, judge, function, hook)                                                                   \
	SEC("kprobe/" function) int name##_probe(struct pt_regs *regs)                                       \
	{                                                                                                    \
		if (!current_member() || !begin_judging())                                                   \
			return 0;                                                                            \
		__u64 arguments[] = {regs->FUNCTION_ARGUMENT_1, regs->FUNCTION_ARGUMENT_2,                   \
				     regs->FUNCTION_ARGUMENT_3, regs->FUNCTION_ARGUMENT_4,                   \
				     regs->FUNCTION_ARGUMENT_5};                                             \
		int verdict = judge(arguments, WAY_PROBE);                                                   \
                                                                                                             \
		if (verdict != UNDECIDED)                                                                    \
			leave_verdict(hook, verdict != 0, 0);                                                \
		return 0;                                                                                    \
	}                                                                                                    \
	SEC("fmod_ret/" function) int name##_trace(__u64 *ctx)                                               \
	{                                                                                                    \
		int verdict = current_member() ? take_verdict(hook, LINK_TRACE) : 0;                         \
                                                                                                             \
		if (verdict >= 0)                                                                            \
			return errno_of(verdict & RESULT_REFUSE);                                            \
		begin_judging();                                                                             \
		verdict = judge(ctx, WAY_TRACE);                                                             \
		leave_verdict(verdict ? 0 : hook, false, LINK_TRACE);                                        \
		return verdict;                                                                              \
	}                                                                                                    \
	SPARE(name, function, hook, 1)                                                                       \
	SPARE(name, function, hook, 2)                                                                       \
	SPARE(name, function, hook, 3)
