/* SPDX-License-Identifier: GPL-2.0 */
/* Judging `listen`: as a socket is bound, and again as a connection arrives. Each returns a mask of `enum
 * result`. */
#pragma once

#include "network/network.h"

#define TCP_LISTEN 10

/* Clients of UDP bind too, to any free port. */
static __always_inline int judge_bind(struct bpf_sock_addr *ctx, struct destination *on)
{
	struct member *member = current_member();
	struct socket_tag *tag;

	on->port = bpf_ntohs(ctx->user_port);
	if (!member || (ctx->protocol != PROTOCOL_TCP && !on->port))
		return 0;
	if (!(tag = bpf_sk_storage_get(&sockets, ctx->sk, 0, BPF_SK_STORAGE_GET_F_CREATE)))
		return RESULT_REFUSE;
	tag_socket(tag, member);
	return judge_address(tag, on, ACTION_LISTEN, true);
}

/* Sees a socket that listens without having been bound, and one whose session's rules have changed since. */
static __always_inline int judge_caller(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;
	struct socket_tag *tag;
	struct destination on;

	if (!sk || !(sk = bpf_sk_fullsock(sk)) || sk->state != TCP_LISTEN ||
	    !(tag = bpf_sk_storage_get(&sockets, sk, 0, 0)))
		return 0;
	if (sk->family == AF_INET)
		set_ipv4(&on, sk->src_ip4);
	else
		set_ipv6(&on, sk->src_ip6);
	/* A socket that asked for any free port is still judged so. */
	on.port = tag->listens && tag->destination.port ? sk->src_port : 0;
	return judge_address(tag, &on, ACTION_LISTEN, false);
}
