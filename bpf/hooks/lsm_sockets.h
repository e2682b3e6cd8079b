/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel backends: unix sockets, packet sockets, and sends on a socket that is already open. */
#pragma once

#include "network/network.h"
#include "files/provenance.h"
#include "hooks/lsm.h"

static __always_inline int judge_unix(struct unix_sock *peer)
{
	OPEN_HOOK(STAGE_BEFORE);
	if (locate_peer(id, s, peer, (struct sock *)peer))
		judge_plain(id, ACTION_CONNECT);
	return CLOSE_HOOK;
}

HOOK(on_unix_connect, unix_stream_connect)
{
	return judge_unix(ARGUMENT(struct unix_sock *, 1));
}

HOOK(on_unix_send, unix_may_send)
{
	return judge_unix((struct unix_sock *)READ(ARGUMENT(struct socket *, 1), sk));
}

HOOK(on_socket_create, socket_create)
{
	__u32 family = ctx[0], type = ctx[1];

	if (family != AF_PACKET && family != AF_XDP && type != SOCK_PACKET)
		return 0;
	OPEN_HOOK(STAGE_BEFORE);
	judge_packet_socket(id, s);
	return CLOSE_HOOK;
}

/* A send with an address of its own is judged as its packet leaves. */
static __always_inline int judge_open_socket(__u64 *ctx)
{
	struct sock *sk = ARGUMENT(struct socket *, 0)->sk;
	struct member *member = current_member();
	struct socket_tag *tag;
	struct destination to;

	if (!member || !sk || READ(ARGUMENT(struct msghdr *, 1), msg_name))
		return 0;
	if (!(tag = bpf_sk_storage_get(&sockets, sk, 0, 0)) ||
	    !(to.port = bpf_ntohs(READ(sk, __sk_common.skc_dport))))
		return 0;
	if (READ(sk, __sk_common.skc_family) == AF_INET)
		set_ipv4(&to, READ(sk, __sk_common.skc_daddr));
	else
		bpf_core_read(to.address, sizeof(to.address), &sk->__sk_common.skc_v6_daddr);
	tag_socket(tag, member);
	return errno_of(judge_send(tag, &to, false));
}

SEC("lsm/socket_sendmsg")
int on_send(__u64 *ctx)
{
	return judge_open_socket(ctx);
}

/*
 * On bpf-trace, only an fentry program may read the socket's tag, so it judges for the fmod_ret program that
 * follows. They need no spares: if either is skipped, `on_egress` drops the packet.
 */
SEC("fentry/security_socket_sendmsg")
int on_send_probe(__u64 *ctx)
{
	struct relay *relay;

	if (judge_open_socket(ctx) && (relay = own_relay()))
		relay->refused_socket = (__u64)READ(ARGUMENT(struct socket *, 0), sk);
	return 0;
}

SEC("fmod_ret/security_socket_sendmsg")
int on_send_trace(__u64 *ctx)
{
	struct relay *relay = current_member() ? find_relay() : NULL;
	__u64 refused = relay ? relay->refused_socket : 0;

	if (!refused)
		return 0;
	relay->refused_socket = 0;
	return errno_of(refused == (__u64)READ(ARGUMENT(struct socket *, 0), sk) ? RESULT_REFUSE : 0);
}
