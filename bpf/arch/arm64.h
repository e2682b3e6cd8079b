/* SPDX-License-Identifier: GPL-2.0 */
/* The registers of arm64, and of 32-bit Arm programs on it. core/registers.h says what each name means. */
#pragma once

#include "core/kernel.h"

#define TIF_32BIT 22
#define PSR_MODE32_BIT 0x10
#define COMPAT_STACK_POINTER 13

struct pt_regs {
	__u64 regs[31], sp, pc, pstate, orig_x0;
	__s32 syscallno;
} __attribute__((preserve_access_index));

#define CALL_NUMBER syscallno
/* The result replaces x0, so the first argument is read from the kernel's copy. */
#define CALL_ARGUMENT_1 orig_x0
#define CALL_ARGUMENT_2 regs[1]
#define CALL_ARGUMENT_3 regs[2]
#define CALL_ARGUMENT_4 regs[3]
#define CALL_ARGUMENT_5 regs[4]
#define COMPAT_ARGUMENT_1 CALL_ARGUMENT_1
#define COMPAT_ARGUMENT_2 CALL_ARGUMENT_2
#define COMPAT_ARGUMENT_3 CALL_ARGUMENT_3
#define COMPAT_ARGUMENT_4 CALL_ARGUMENT_4
#define COMPAT_ARGUMENT_5 CALL_ARGUMENT_5
#define OVERWRITTEN_BY_RESULT orig_x0
#define INSTRUCTION_POINTER pc

#define FUNCTION_ARGUMENT_1 regs[0]
#define FUNCTION_ARGUMENT_2 regs[1]
#define FUNCTION_ARGUMENT_3 regs[2]
#define FUNCTION_ARGUMENT_4 regs[3]
#define FUNCTION_ARGUMENT_5 regs[4]
#define FUNCTION_ARGUMENT_6 regs[5]
#define FUNCTION_RESULT regs[0]
/* Eight arguments travel in registers, and the ninth is on top of the stack. */
#define LATER_ARGUMENT(frame, position)                                                                      \
	((position) <= 8 ? (frame)->regs[(position)-1] : user_word((frame)->sp + 8 * ((position)-9)))

#define GO_ARGUMENT_1 regs[0]
#define GO_ARGUMENT_2 regs[1]
#define GO_ARGUMENT_3 regs[2]
#define GOROUTINE regs[28]

static __always_inline bool is_compat(struct task_struct *task)
{
	return READ(task, thread_info.flags) & 1 << TIF_32BIT;
}

static __always_inline __u32 call_number(struct pt_regs *regs)
{
	return READ(regs, syscallno);
}

static __always_inline __u64 stack_pointer(struct pt_regs *regs)
{
	return READ(regs, pstate) & PSR_MODE32_BIT ? (__u32)READ(regs, regs[COMPAT_STACK_POINTER])
						   : READ(regs, sp);
}
