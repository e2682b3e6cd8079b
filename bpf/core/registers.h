/* SPDX-License-Identifier: GPL-2.0 */
/* A system call's arguments, for 64-bit and 32-bit callers. */
#pragma once

#include "core/kernel.h"
#include "shared/syscalls.h"

static __always_inline bool is_compat(struct task_struct *task)
{
	return READ(task, thread_info.status) & TS_COMPAT;
}

/* Arguments count from 1. */
static __always_inline __u64 register_at(struct pt_regs *regs, bool compat, __u32 position)
{
	switch (position) {
	case 1:
		return compat ? (__u32)READ(regs, bx) : READ(regs, di);
	case 2:
		return compat ? (__u32)READ(regs, cx) : READ(regs, si);
	case 3:
		return compat ? (__u32)READ(regs, dx) : READ(regs, dx);
	case 4:
		return compat ? (__u32)READ(regs, si) : READ(regs, r10);
	case 5:
		return compat ? (__u32)READ(regs, di) : READ(regs, r8);
	}
	return 0;
}
