/* SPDX-License-Identifier: GPL-2.0 */
/* Proof that a backend's programs really refuse: attached for a moment, these refuse the daemon's own opens
 * with two flags. */
#pragma once

#include "hooks/lsm.h"

/* O_NOATIME and O_NONBLOCK. */
#define CANARY_FLAGS 01004000

/* The daemon's pid; and whether the probe has just seen its open. */
MAP(canary, ARRAY, __u32, __u32, 2);

static __always_inline bool is_canary(struct file *file)
{
	__u32 *pid = entry(&canary, 0);

	return pid && *pid == current_pid() && (READ(file, f_flags) & CANARY_FLAGS) == CANARY_FLAGS;
}

SEC("lsm/file_open")
int on_canary(__u64 *ctx)
{
	return errno_of(is_canary(ARGUMENT(struct file *, 0)) ? RESULT_REFUSE : 0);
}

/* As in a chain, the probe judges and the next program refuses. */
SEC("kprobe/security_file_open")
int on_canary_probe(struct pt_regs *regs)
{
	__u32 *seen = entry(&canary, 1);

	if (seen && is_canary((struct file *)regs->FUNCTION_ARGUMENT_1))
		*seen = true;
	return 0;
}

SEC("fmod_ret/security_file_open")
int on_canary_trace(__u64 *ctx)
{
	__u32 *seen = entry(&canary, 1);

	if (!seen || !*seen || !is_canary(ARGUMENT(struct file *, 0)))
		return 0;
	*seen = false;
	return errno_of(RESULT_REFUSE);
}
