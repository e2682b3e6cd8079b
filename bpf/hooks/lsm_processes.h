/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel backends: exec, fork, and what one process does to another. */
#pragma once

#include "processes/members.h"
#include "core/registers.h"
#include "processes/exec.h"
#include "processes/signals.h"
#include "files/special.h"
#include "hooks/io_uring.h"
#include "hooks/lsm.h"

#define PTRACE_MODE_ATTACH 2

/* The caller's own argument vector: the kernel's copy is in an address space that is not yet current. */
static __always_inline void use_callers_arguments(struct scratch *s)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
	bool compat = is_compat(current_task());
	__u32 number = call_number(regs);

	s->op.args.vector = register_at(regs, compat, IS_CALL(number, compat, execveat) ? 3 : 2);
	s->op.args.width = compat ? 4 : 8;
}

/* Runs for the file that was named, and again for each `#!` interpreter. */
HOOK_IN(on_bprm_check, bprm_check_security, bprm_check)
{
	struct linux_binprm *bprm = ARGUMENT(struct linux_binprm *, 0);

	OPEN_HOOK(STAGE_PREVIEW);
	s->op.object[SUBJECT].location = LOCATION(bprm, file, f_path);
	locate(id, SUBJECT);
	set_invoked(s, bpf_probe_read_kernel_str(INVOKED(s), READ(bprm, interp)));
	use_callers_arguments(s);
	if (READ(bprm, interp) == READ(bprm, filename))
		member->requested = s->op.object[SUBJECT].location;
	else
		s->op.args.index = s->op.authority.interpreter = 1;
	judge_exec(id);
	return CLOSE_HOOK;
}

static __always_inline int guard_signal(__u32 pid, __u32 signal)
{
	OPEN_HOOK(STAGE_BEFORE);
	judge_signal(id, s, pid, signal);
	return CLOSE_HOOK;
}

/* Whether the caller is signalling its whole process group, as an agent does to suspend itself. */
static __always_inline bool signals_own_job(struct task_struct *target)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
	bool compat = is_compat(current_task());
	int named = register_at(regs, compat, 1);

	return IS_CALL(call_number(regs), compat, kill) && named <= 0 && named != -1 &&
	       READ(target, signal, pids[PIDTYPE_PGID]) == READ(current_task(), signal, pids[PIDTYPE_PGID]);
}

static __always_inline int guard_number(__u32 guard, __u32 action, __u32 number)
{
	OPEN_HOOK(STAGE_BEFORE);
	s->op.form = FORM_NUMBER;
	s->op.number = number;
	trip_guard(id, guard, action);
	return CLOSE_HOOK;
}

HOOK(on_task_alloc, task_alloc)
{
	struct member *member = current_member();
	struct session *session;

	if (!member || ctx[1] & CLONE_THREAD || !is_full(member, 0) ||
	    !(session = entry(&sessions, member->slot)))
		return 0;
	return guard_number(GUARD_PROCESS_LIMIT, ACTION_EXEC, session->processes);
}

HOOK(on_kill, task_kill)
{
	struct task_struct *target = ARGUMENT(struct task_struct *, 0);
	struct member *member = current_member();
	__u32 pid, signal = ctx[2];
	char probe;

	if (!member || !signal)
		return 0;
	pid = pid_of(target);
	if (entry(&guarded, pid))
		return guard_number(GUARD_SELF_PROTECTION, ACTION_KILL, pid);
	/*
	 * With credentials, the signal is the kernel's own, sent on behalf of a device. Some verifiers take
	 * the pointer for never null and drop the branch, so a read that fails tells instead.
	 */
	if (!bpf_probe_read_kernel(&probe, 1, ARGUMENT(void *, 3)))
		return 0;
	if (leaves_session(member, target, signal) && !signals_own_job(target))
		return guard_signal(pid, signal);
	observe(member, ACTION_KILL, pid, signal);
	return 0;
}

/* A signal can also be had from the kernel, by lowering a limit. */
HOOK(on_setrlimit, task_setrlimit)
{
	__u32 pid = pid_of(ARGUMENT(struct task_struct *, 0));

	return entry(&guarded, pid) ? guard_number(GUARD_SELF_PROTECTION, ACTION_KILL, pid) : 0;
}

HOOK(on_ptrace, ptrace_access_check)
{
	struct task_struct *target = ARGUMENT(struct task_struct *, 0);
	struct member *member = current_member();
	__u32 pid;

	if (!member)
		return 0;
	pid = pid_of(target);
	/* `ps` asks for read access to every process, so that is refused without an event. */
	if (!(ctx[1] & PTRACE_MODE_ATTACH))
		return errno_of(entry(&guarded, pid) ? overloaded() : 0);
	if (!is_in_session(target, member->serial))
		return guard_number(entry(&guarded, pid) ? GUARD_SELF_PROTECTION : GUARD_OTHER_PROCESS,
				    ACTION_PTRACE, pid);
	observe(member, ACTION_PTRACE, pid, 0);
	return 0;
}

HOOK(on_setuid, task_fix_setuid)
{
	struct member *member = current_member();

	if (member)
		observe(member, ACTION_SETUID, READ(ARGUMENT(struct cred *, 0), euid.val), 0);
	return 0;
}
