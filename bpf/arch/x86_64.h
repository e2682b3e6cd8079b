/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of x86-64, and of i386 programs on it. core/registers.h says what each name means. */
#pragma once

#include "core/kernel.h"
#include "shared/syscalls.h"

#define TS_COMPAT 2

struct pt_regs {
	unsigned long ax, bx, cx, dx, si, di, bp, sp, ip, r8, r9, r10, r14, orig_ax;
} __attribute__((preserve_access_index));

#define CALL_NUMBER orig_ax
#define CALL_ARGUMENT_1 di
#define CALL_ARGUMENT_2 si
#define CALL_ARGUMENT_3 dx
#define CALL_ARGUMENT_4 r10
#define CALL_ARGUMENT_5 r8
#define COMPAT_ARGUMENT_1 bx
#define COMPAT_ARGUMENT_2 cx
#define COMPAT_ARGUMENT_3 dx
#define COMPAT_ARGUMENT_4 si
#define COMPAT_ARGUMENT_5 di
#define OVERWRITTEN_BY_RESULT orig_ax
#define INSTRUCTION_POINTER ip

#define FUNCTION_ARGUMENT_1 di
#define FUNCTION_ARGUMENT_2 si
#define FUNCTION_ARGUMENT_3 dx
#define FUNCTION_ARGUMENT_4 cx
#define FUNCTION_ARGUMENT_5 r8
#define FUNCTION_ARGUMENT_6 r9
#define FUNCTION_RESULT ax
/* The return address is on top of the stack, and the seventh argument is next. */
#define LATER_ARGUMENT(frame, position) user_word((frame)->sp + 8 * ((position)-6))

#define GO_ARGUMENT_1 ax
#define GO_ARGUMENT_2 bx
#define GO_ARGUMENT_3 cx
#define GOROUTINE r14

static __always_inline bool is_compat(struct task_struct *task)
{
	return READ(task, thread_info.status) & TS_COMPAT;
}

static __always_inline __u32 call_number(struct pt_regs *regs)
{
	return READ(regs, orig_ax) & ~X32_BIT;
}

static __always_inline __u64 stack_pointer(struct pt_regs *regs)
{
	return READ(regs, sp);
}
