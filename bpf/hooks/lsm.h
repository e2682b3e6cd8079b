/* SPDX-License-Identifier: GPL-2.0 */
/* What the hooks of bpf-lsm and bpf-trace share. */
#pragma once

#include "hooks/chain.h"

/* Newer verifiers want to see that a hook returns 0 or an errno, which arithmetic would hide. */
static __always_inline int errno_of(int result)
{
	long value = -EPERM;

	asm volatile("if %1 != 0 goto +1; %0 = 0"
		     : "+r"(value)
		     : "r"((long)(carry_out(result) & RESULT_REFUSE)));
	return value;
}

/* Declares `member`, `id` and `s` for the current process, or returns from the hook. */
#define OPEN_HOOK(stage)                                                                                     \
	struct member *member = current_member();                                                            \
	struct scratch *s;                                                                                   \
	__u32 id;                                                                                            \
                                                                                                             \
	if (!member)                                                                                         \
		return 0;                                                                                    \
	if (!(s = open_case(&id, current_task(), member, stage)))                                            \
	return errno_of(overloaded())

STEP note_refused_action(__u32 action)
{
	struct relay *relay = find_relay();

	if (relay)
		relay->action = action;
	return DONE;
}

static __always_inline int refuse_write(void)
{
	note_refused_action(ACTION_WRITE);
	return errno_of(RESULT_REFUSE);
}

static __always_inline int close_hook(struct scratch *s)
{
	if (s->op.result)
		note_refused_action(s->op.verdict.action);
	return errno_of(close_case(s));
}

#define CLOSE_HOOK close_hook(s)

#define ARGUMENT(type, n) ((type)ctx[n])

/*
 * Begins the body of a hook, which has the arguments in `ctx` and returns 0 or an errno. It becomes an LSM
 * program, and a chain on the function `security_<function>`. An argument's upper bits may hold anything
 * that its type leaves room for.
 */
#define HOOK_IN(name, hook, function)                                                                        \
	static __always_inline int name##_body(__u64 *ctx, enum way way);                                    \
	enum {                                                                                               \
		name##_number = __COUNTER__ + 1                                                              \
	};                                                                                                   \
	SEC("lsm/" #hook) int name(__u64 *ctx)                                                               \
	{                                                                                                    \
		return name##_body(ctx, WAY_LSM);                                                            \
	}                                                                                                    \
	CHAIN(name, name##_body, "security_" #function, name##_number)                                       \
	static __always_inline int name##_body(__u64 *ctx, enum way way)

/* Most hooks are called from the function of the same name. */
#define HOOK(name, hook) HOOK_IN(name, hook, hook)
