/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Since Linux 7 a tracepoint's program can be preempted, and is then skipped for the other tasks on that CPU.
 * A kprobe is never preempted. So each of these follows one of the tracepoints of hooks/lineage.h, and does
 * its work for a member if that is still undone.
 */
#pragma once

#include "core/registers.h"
#include "hooks/lineage.h"

SEC("kprobe/wake_up_new_task")
int on_missed_fork(struct pt_regs *regs)
{
	struct task_struct *child = (struct task_struct *)regs->FUNCTION_ARGUMENT_1;
	__u64 *known = current_member() ? entry(&threads, tid_of(child)) : NULL;

	if (known && *known == (__u64)child)
		return 0;
	return follow_new_task(child, READ(child, pid) != READ(child, tgid));
}

/* This runs after an exec that failed too, which leaves the task's exec id as it was. */
SEC("kprobe/free_bprm")
int on_missed_exec(struct pt_regs *regs)
{
	if (!current_member())
		return 0;
	return follow_exec((struct linux_binprm *)regs->FUNCTION_ARGUMENT_1, READ(current_task(), pid));
}

/* This runs for the child of a fork that failed too. */
SEC("kprobe/exit_files")
int on_missed_exit(struct pt_regs *regs)
{
	return regs->FUNCTION_ARGUMENT_1 == (__u64)current_task() ? follow_exit() : 0;
}
