/* SPDX-License-Identifier: GPL-2.0 */
/* bpf-lsm: the send that carries a denied query fails, on a unix socket too. */
#pragma once

#include "databases/query.h"
#include "hooks/lsm.h"

SEC("lsm/socket_sendmsg")
int on_query(__u64 *ctx)
{
	struct socket *socket = ARGUMENT(struct socket *, 0);
	struct member *member = current_member();
	struct sock *sk = socket->sk;
	struct transfer transfer = {};
	struct peer peer = {};
	struct scan *scan;
	__u64 regs = bpf_task_pt_regs(bpf_get_current_task_btf()), registers;
	__u32 engine;

	if (!member || !sk || !entry(&table_guards, member->serial))
		return 0;
	/* A global function takes no kernel pointer, and this copy makes a number of it. */
	bpf_probe_read_kernel(&registers, sizeof(registers), &regs);
	read_peer(&peer, (__u64)READ(socket, sk));
	if (!(engine = engine_of(&peer)) || !begin_transfer(&transfer, registers))
		return 0;
	if (!(scan = open_scan(bpf_get_socket_cookie(sk), ROUTE_CALL, member, current_pid())))
		return 0;
	scan->found.engine = engine;
	REPEAT(WINDOW_ROUNDS, scan_call_windows(scan, &transfer));
	if (!scan->refused)
		return 0;
	scan->record.peer = peer;
	send_refusal(scan);
	scan->refused = false;
	begin_message(scan);
	return errno_of(RESULT_REFUSE);
}
