/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Process and thread ids, as the daemon's PID namespace numbers them. Every map and event holds these. A task
 * outside that namespace has the id 0, and is never a member.
 */
#pragma once

#include "core/kernel.h"

/* The namespace's inode, or 0 for the kernel's first. The verifier knows it, and drops the other branch. */
const volatile __u32 nested_in SEC(".rodata.pids");
__u32 nesting_level SEC(".data.pids");

/* The daemon runs this once, before it attaches anything. */
SEC("syscall")
int learn_nesting(void *ctx)
{
	nesting_level = READ(current_task(), thread_pid, level);
	return 0;
}

static __always_inline struct upid *upid_at(struct pid *pid, __u64 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

static __always_inline __u32 nested_number(struct pid *pid)
{
	struct upid *upid = upid_at(pid, nesting_level);

	if (READ(pid, level) < nesting_level || READ(upid, ns, ns.inum) != nested_in)
		return 0;
	return READ(upid, nr);
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
	return nested_in ? nested_number(READ(task, group_leader, thread_pid)) : READ(task, tgid);
}

static __always_inline __u32 tid_of(struct task_struct *task)
{
	return nested_in ? nested_number(READ(task, thread_pid)) : READ(task, pid);
}

static __always_inline __u32 current_pid(void)
{
	return nested_in ? pid_of(current_task()) : bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u32 current_tid(void)
{
	return nested_in ? tid_of(current_task()) : bpf_get_current_pid_tgid();
}

#pragma GCC poison bpf_get_current_pid_tgid
