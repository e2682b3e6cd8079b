/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* What the daemon says about a call that the gate holds while a person is asked. */
#pragma once

#include <linux/types.h>

enum hold_state {
	HOLD_WAIT,
	/* The call is to be judged again, since it now has a grant. */
	HOLD_RETRY,
	HOLD_REFUSE,
};

struct hold_order {
	/* An order counts only for a call that was held before it was given. */
	__u64 given_ns;
	__u32 state;
};
