/* SPDX-License-Identifier: GPL-2.0 */
/* Proof that LSM programs really refuse: attached for a moment, it refuses the daemon's own opens with two
 * flags. */
#pragma once

#include "hooks/lsm.h"

/* O_NOATIME and O_NONBLOCK. */
#define CANARY_FLAGS 01004000

MAP(canary, ARRAY, __u32, __u32, 1);

SEC("lsm/file_open")
int on_canary(__u64 *ctx)
{
	__u32 *pid = entry(&canary, 0), flags = READ(ARGUMENT(struct file *, 0), f_flags);
	bool mine = pid && *pid == current_pid();

	return errno_of(mine && (flags & CANARY_FLAGS) == CANARY_FLAGS ? RESULT_REFUSE : 0);
}
