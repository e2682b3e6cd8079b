/* SPDX-License-Identifier: GPL-2.0 */
/*
 * fallback: kills a command so that it has an exit status, for an agent that overlooks a death by a signal.
 *
 * The command gets SIGSYS in place of SIGKILL. That signal stays pending until the command would next run, so
 * hooks/reasons.h can stop it first, and native/gate/exit_status.c turn its next instructions into an exit.
 * If anyone else continues it, the signal kills it.
 */
#pragma once

#include "decision/case.h"
#include "core/registers.h"

#define SIGSYS 31
#define SIGNAL_BIT(number) (1UL << ((number)-1))
#define SIGNAL_UNKILLABLE 0x40

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	unsigned long sig[1];
} sigset_t;

struct sigpending {
	sigset_t signal;
};

struct sigaction {
	void *sa_handler;
};

struct k_sigaction {
	struct sigaction sa;
};

struct sighand_struct {
	struct k_sigaction action[64];
};

struct signal_struct___doom {
	int nr_threads;
	unsigned int flags;
	struct sigpending shared_pending;
};

struct task_struct___doom {
	unsigned int ptrace;
	sigset_t blocked;
	struct sighand_struct *sighand;
	struct signal_struct___doom *signal;
};

#pragma clang attribute pop

/* Written by the daemon. By agent: the reason writer's pid if the agent needs exit statuses, or else 0. */
MAP(status_writers, ARRAY, __u32, __u32, AGENT_SLOTS);

static __always_inline struct task_struct___doom *own_task(void)
{
	return (struct task_struct___doom *)bpf_get_current_task_btf();
}

/* Whether SIGSYS is sure to kill the process, and nothing else of it runs meanwhile. */
static __always_inline bool dies_of_sigsys(void)
{
	struct task_struct___doom *self = own_task();

	return !self->ptrace && self->signal->nr_threads == 1 && !(self->signal->flags & SIGNAL_UNKILLABLE) &&
	       !(self->blocked.sig[0] & SIGNAL_BIT(SIGSYS)) &&
	       !self->sighand->action[SIGSYS - 1].sa.sa_handler;
}

static __always_inline bool has_pending_sigsys(void)
{
	return own_task()->signal->shared_pending.signal.sig[0] & SIGNAL_BIT(SIGSYS);
}

/* Returns whether the current process now has that signal coming. */
STEP doom(void)
{
	struct settings *config = entry(&settings, 0);
	struct task_struct *task = current_task();
	struct member *member = current_member(), *parent = entry(&members, pid_of(READ(task, real_parent)));
	struct session *session = member ? entry(&sessions, member->slot) : NULL;
	__u32 *writer = member ? entry(&status_writers, member->agent) : NULL;

	if (!config || !config->fallback || !session || session->killed || !parent ||
	    parent->flags & MEMBER_CHILD)
		return false;
	/* Until its first exec, a process may be running in the agent's own memory. */
	if (!writer || !entry(&guarded, *writer) || READ(task, flags) & PF_FORKNOEXEC || is_compat(task))
		return false;
	member->flags |= MEMBER_DOOMED;
	return dies_of_sigsys() && !bpf_send_signal(SIGSYS);
}

/* Like `carry_out`, where the current process's next instruction follows a system call's return. */
static __always_inline void carry_out_at_return(int result)
{
	if (result & RESULT_KILL && !doom())
		carry_out(result);
}
