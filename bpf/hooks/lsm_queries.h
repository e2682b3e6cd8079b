/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel backends: the send that carries a denied query fails, as does one that takes a secret to the
 * agent. */
#pragma once

#include "databases/query.h"
#include "hooks/lsm.h"
#include "secrets/guard.h"

/* A step of its own, so that the peer's name takes none of the hook's stack. */
STEP engine_behind(__u64 socket)
{
	struct peer peer = {};

	read_peer(&peer, socket);
	return engine_of(&peer);
}

HOOK(on_query, socket_sendmsg)
{
	struct socket *socket = ARGUMENT(struct socket *, 0);
	struct member *member = current_member();
	struct sock *sk = way == WAY_PROBE ? READ(socket, sk) : socket->sk;
	struct transfer transfer = {};
	struct scan *scan;
	__u64 regs = bpf_task_pt_regs(bpf_get_current_task_btf()), registers, cookie;
	__u32 engine;

	if (!member || !sk)
		return 0;
	/* A global function takes no kernel pointer, and this copy makes a number of it. */
	bpf_probe_read_kernel(&registers, sizeof(registers), &regs);
	/* A plain write has passed `on_write`. */
	if (is_send(READ((struct pt_regs *)registers, CALL_NUMBER)) &&
	    refuses_output(member, READ((struct socket___tell *)socket, file)))
		return refuse_write();
	if (!entry(&table_guards, member->serial))
		return 0;
	if (!(engine = engine_behind((__u64)READ(socket, sk))) || !begin_transfer(&transfer, registers))
		return 0;
	/* A probe cannot give a socket its cookie, only read one that it has. */
	cookie = way == WAY_PROBE ? READ(sk, __sk_common.skc_cookie.counter) : bpf_get_socket_cookie(sk);
	if (way == WAY_PROBE && !cookie)
		return UNDECIDED;
	if (!(scan = open_scan(cookie, ROUTE_CALL, member, current_pid())))
		return 0;
	scan->found.engine = engine;
	REPEAT(WINDOW_ROUNDS, scan_call_windows(scan, &transfer));
	if (!scan->refused)
		return 0;
	read_peer(&scan->record.peer, (__u64)READ(socket, sk));
	send_refusal(scan);
	scan->refused = false;
	begin_message(scan);
	return errno_of(RESULT_REFUSE);
}
