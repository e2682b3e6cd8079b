/* SPDX-License-Identifier: GPL-2.0 */
/* bpf-trace: as a system call returns, what got past a whole chain is noticed. See hooks/chain.h. */
#pragma once

#include "hooks/chain.h"
#include "hooks/syscalls.h"

#define EACCES 13

SEC("tp_btf/sys_exit")
int on_chain_end(__u64 *ctx)
{
	struct counters *count = entry(&counters, 0);
	long result = ctx[1];
	struct relay *relay;
	bool judged = false;

	if (!count || !count->processes || !current_member())
		return 0;
	if ((relay = find_relay())) {
		/* If the call was refused all the same, another tool's program came first. */
		if (relay->owed && result != -EPERM && result != -EACCES)
			report_escape(relay->action);
		judged = relay->judged;
		*relay = (struct relay){};
	}
	return judged || !is_chain_whole() ? 0 : judge_return(ctx);
}

/* An io_uring worker makes no system call, and since Linux 7 the program above can be skipped too. */
SEC("tp_btf/sched_process_exit")
int on_chain_exit(__u64 *ctx)
{
	struct relay *relay = find_relay();
	__u64 task = (__u64)current_task();

	if (!relay)
		return 0;
	if (relay->owed)
		report_escape(relay->action);
	bpf_map_delete_elem(&relays, &task);
	return 0;
}
