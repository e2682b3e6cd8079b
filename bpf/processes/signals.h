/* SPDX-License-Identifier: GPL-2.0 */
/* Signals to a process outside the session. Rules see such a process as `preexisting`, and can refuse them.
 */
#pragma once

#include "network/listener.h"

#define SIGCHLD 17
#define SIGURG 23
#define SIGWINCH 28

/* Three signals do nothing unless they are handled, and none does anything to a process that is ending. */
static __always_inline bool leaves_session(const struct member *sender, struct task_struct *target,
					   __u32 signal)
{
	struct member *receiver = entry(&members, pid_of(target));

	if (signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || READ(target, flags) & PF_EXITING)
		return false;
	return !receiver || (receiver->serial != sender->serial && !may_share(sender, receiver));
}

static __always_inline void judge_signal(__u32 id, struct scratch *s, __u32 pid, __u32 signal)
{
	s->op.number = pid;
	s->op.value = signal;
	s->op.facts |= FACT_PREEXISTING;
	judge_plain(id, ACTION_KILL);
}
