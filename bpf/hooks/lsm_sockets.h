/* SPDX-License-Identifier: GPL-2.0 */
/* bpf-lsm: unix sockets, packet sockets, and sends on a socket that is already open. */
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

SEC("lsm/unix_stream_connect")
int on_unix_connect(__u64 *ctx)
{
	return judge_unix(ARGUMENT(struct unix_sock *, 1));
}

SEC("lsm/unix_may_send")
int on_unix_send(__u64 *ctx)
{
	return judge_unix((struct unix_sock *)READ(ARGUMENT(struct socket *, 1), sk));
}

SEC("lsm/socket_create")
int on_socket_create(__u64 *ctx)
{
	__u32 family = ctx[0], type = ctx[1];

	if (family != AF_PACKET && family != AF_XDP && type != SOCK_PACKET)
		return 0;
	OPEN_HOOK(STAGE_BEFORE);
	judge_packet_socket(id, s);
	return CLOSE_HOOK;
}

/* A send with an address of its own is judged as its packet leaves. */
SEC("lsm/socket_sendmsg")
int on_send(__u64 *ctx)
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
