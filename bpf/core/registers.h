/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread's registers, by names that hold on every architecture. No other file names a register.
 *
 * Each file in arch/ defines these as fields of `struct pt_regs`:
 *   CALL_NUMBER, CALL_ARGUMENT_n    A system call's, from its entry until it has returned
 *   COMPAT_ARGUMENT_n               The same for a 32-bit caller
 *   OVERWRITTEN_BY_RESULT           What the result's register held when the call was made
 *   INSTRUCTION_POINTER
 *   FUNCTION_ARGUMENT_n             At a C function's entry. LATER_ARGUMENT gives those after the sixth
 *   FUNCTION_RESULT
 *   GO_ARGUMENT_n, GOROUTINE        In a Go function, whose first result replaces its first argument
 * It also defines is_compat, call_number and stack_pointer, which take any pointer.
 */
#pragma once

#include "core/kernel.h"
#include "shared/syscalls.h"

#ifdef __TARGET_ARCH_arm64
#include "arch/arm64.h"
#else
#include "arch/x86_64.h"
#endif

/* A system call's argument, counting from 1. */
static __always_inline __u64 register_at(struct pt_regs *regs, bool compat, __u32 position)
{
	switch (position) {
	case 1:
		return compat ? (__u32)READ(regs, COMPAT_ARGUMENT_1) : READ(regs, CALL_ARGUMENT_1);
	case 2:
		return compat ? (__u32)READ(regs, COMPAT_ARGUMENT_2) : READ(regs, CALL_ARGUMENT_2);
	case 3:
		return compat ? (__u32)READ(regs, COMPAT_ARGUMENT_3) : READ(regs, CALL_ARGUMENT_3);
	case 4:
		return compat ? (__u32)READ(regs, COMPAT_ARGUMENT_4) : READ(regs, CALL_ARGUMENT_4);
	case 5:
		return compat ? (__u32)READ(regs, COMPAT_ARGUMENT_5) : READ(regs, CALL_ARGUMENT_5);
	}
	return 0;
}
