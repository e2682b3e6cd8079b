/* SPDX-License-Identifier: GPL-2.0 */
/* What the LSM hooks share. */
#pragma once

#include "decision/case.h"

/* Newer verifiers want to see that a hook returns 0 or an errno, which arithmetic would hide. */
static __always_inline int errno_of(int result)
{
	long value = -EPERM;

	asm volatile("if %1 != 0 goto +1; %0 = 0"
		     : "+r"(value)
		     : "r"((long)(carry_out(result) & RESULT_REFUSE)));
	return value;
}

/* Declares `member`, `id` and `s` for the current process, or returns from the hook. */
#define OPEN_HOOK(stage)                                                                                     \
	struct member *member = current_member();                                                            \
	struct scratch *s;                                                                                   \
	__u32 id;                                                                                            \
                                                                                                             \
	if (!member)                                                                                         \
		return 0;                                                                                    \
	if (!(s = open_case(&id, current_task(), member, stage)))                                            \
	return errno_of(overloaded())

#define CLOSE_HOOK errno_of(close_case(s))

#define ARGUMENT(type, n) ((type)ctx[n])
