/* SPDX-License-Identifier: GPL-2.0 */
/* Both backends: cgroup programs for IP sockets. They return 1 to allow. */
#pragma once

#include "network/dns.h"
#include "network/servers.h"
#include "capture/hold.h"
#include "databases/query.h"

#define PROTOCOL_ICMP 1
#define PROTOCOL_ICMP6 58
#define PROTOCOL_UDP_LITE 136
#define PROTOCOL_SMC 256
#define PROTOCOL_MPTCP 262
#define TCP_RESET 4
#define MESSAGES_IN_SEGMENT 8

SEC("cgroup/sock_create")
int on_socket(struct bpf_sock *ctx)
{
	struct member *member = current_member();
	struct socket_tag *tag;
	struct scratch *s;
	__u32 id, protocol = ctx->protocol;
	bool restricted;

	if (!member)
		return 1;
	if (!(tag = bpf_sk_storage_get(&sockets, ctx, 0, BPF_SK_STORAGE_GET_F_CREATE)))
		return 0;
	tag_socket(tag, member);
	if (protocol == PROTOCOL_TCP || protocol == PROTOCOL_UDP || protocol == PROTOCOL_ICMP ||
	    protocol == PROTOCOL_ICMP6 || protocol == PROTOCOL_UDP_LITE || ctx->type == SOCK_RAW)
		return 1;
	/* MPTCP and SCTP send through sockets of the kernel's own. Programs fall back to TCP, so this is
	 * quiet. Those that can reach a TCP listener would also pass the fences, which every session has. */
	if (protocol == PROTOCOL_MPTCP || protocol == PROTOCOL_SMC)
		return overloaded() ? 0 : 1;
	if (!(s = open_case(&id, current_task(), member, STAGE_BEFORE)))
		return 0;
	restricted = restricts_network(id);
	close_case(s);
	return restricted && overloaded() ? 0 : 1;
}

static __always_inline int judge_connect(struct bpf_sock_addr *ctx, struct member *member,
					 struct destination *to)
{
	struct socket_tag *tag = bpf_sk_storage_get(&sockets, ctx->sk, 0, BPF_SK_STORAGE_GET_F_CREATE);

	if (!tag)
		return 0;
	tag_socket(tag, member);
	to->port = bpf_ntohs(ctx->user_port);
	return judge_send(tag, to, true) ? 0 : 1;
}

SEC("cgroup/connect4")
int on_connect4(struct bpf_sock_addr *ctx)
{
	struct member *member = current_member();
	struct destination to;

	if (!member)
		return 1;
	set_ipv4(&to, ctx->user_ip4);
	return judge_connect(ctx, member, &to);
}

SEC("cgroup/connect6")
int on_connect6(struct bpf_sock_addr *ctx)
{
	struct member *member = current_member();
	struct destination to;

	if (!member)
		return 1;
	set_ipv6(&to, ctx->user_ip6);
	return judge_connect(ctx, member, &to);
}

SEC("cgroup/bind4")
int on_bind4(struct bpf_sock_addr *ctx)
{
	struct destination on;

	set_ipv4(&on, ctx->user_ip4);
	return judge_bind(ctx, &on) ? 0 : 1;
}

SEC("cgroup/bind6")
int on_bind6(struct bpf_sock_addr *ctx)
{
	struct destination on;

	set_ipv6(&on, ctx->user_ip6);
	return judge_bind(ctx, &on) ? 0 : 1;
}

static __always_inline struct socket_tag *tag_of(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;

	if (!sk || !(sk = bpf_sk_fullsock(sk)) || sk->state == TCP_LISTEN)
		return NULL;
	return bpf_sk_storage_get(&sockets, sk, 0, 0);
}

struct packet {
	struct destination peer;
	__u32 protocol;
	__u32 payload;
	__u32 seq;
};

/* Finds the far end of a packet, and where its payload begins. */
static __always_inline void read_packet(struct __sk_buff *skb, struct packet *packet, bool outgoing)
{
	__u8 header[24] __attribute__((aligned(4))) = {};
	__u32 at;

	bpf_skb_load_bytes(skb, 0, header, 20);
	if (header[0] >> 4 == 4) {
		set_ipv4(&packet->peer, *(__be32 *)&header[outgoing ? 16 : 12]);
		packet->protocol = header[9];
		at = (header[0] & 0xf) * 4;
	} else {
		bpf_skb_load_bytes(skb, outgoing ? 24 : 8, packet->peer.address, 16);
		packet->protocol = header[6];
		at = 40;
	}
	if (packet->protocol != PROTOCOL_TCP && packet->protocol != PROTOCOL_UDP &&
	    packet->protocol != PROTOCOL_UDP_LITE)
		return;
	bpf_skb_load_bytes(skb, at, header, 8);
	bpf_skb_load_bytes(skb, at + 12, &header[12], 1);
	packet->peer.port = bpf_ntohs(*(__be16 *)&header[outgoing ? 2 : 0]);
	packet->seq = bpf_ntohl(*(__be32 *)&header[4]);
	packet->payload = at + (packet->protocol == PROTOCOL_TCP ? (header[12] >> 4) * 4 : 8);
}

static __always_inline int read_dns(struct __sk_buff *skb, struct socket_tag *tag, struct packet *packet,
				    bool outgoing)
{
	__u32 id, size = skb->len - packet->payload, over_tcp = packet->protocol == PROTOCOL_TCP;
	struct scratch *s;

	if (packet->peer.port != DNS_PORT || skb->len <= packet->payload || !is_live(tag))
		return 0;
	if (!(s = open_socket_case(&id, tag, STAGE_BEFORE)))
		return overloaded();
	size = size < PATH_LIMIT ? size : PATH_LIMIT;
	bpf_skb_load_bytes(skb, packet->payload, &s->text[AREA_CHUNK], MASKED(size - 1, PATH_LIMIT - 1) + 1);
	s->op.dns.trusted = !tag->foreign && is_resolver(tag->member.serial, &packet->peer);
	REPEAT(MESSAGES_IN_SEGMENT,
	       !next_message(id, size, over_tcp) || (outgoing ? judge_query(id) : learn_answer(id)));
	return close_case(s);
}

static __always_inline void note_cut(struct socket_tag *tag, __u64 cookie)
{
	__u32 pid = tag->pid;

	tag->cut = true;
	update_map(&cut_sockets, &cookie, &pid, BPF_ANY);
}

/* TCP takes a dropped segment for a lost one, and would send it again once nothing refuses it. */
STEP cut_socket(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;
	struct socket_tag *tag = tag_of(skb);
	__u64 cookie = bpf_get_socket_cookie(skb);

	if (!tag || !sk || !(sk = bpf_sk_fullsock(sk)) || sk->protocol != PROTOCOL_TCP ||
	    sk->type == SOCK_RAW)
		return DONE;
	note_cut(tag, cookie);
	return DONE;
}

STEP is_reset(struct __sk_buff *skb)
{
	struct packet packet = {};
	__u8 first = 0, flags = 0;

	read_packet(skb, &packet, true);
	bpf_skb_load_bytes(skb, 0, &first, 1);
	bpf_skb_load_bytes(skb, (first >> 4 == 4 ? (first & 0xf) * 4 : 40) + 13, &flags, 1);
	return packet.protocol == PROTOCOL_TCP && skb->len <= packet.payload && flags & TCP_RESET;
}

/* An agent that has come by a secret sends nothing until its user agrees. */
static __always_inline bool is_held_socket(const struct socket_tag *tag)
{
	return is_agent(&tag->member) && is_link_held(tag->member.serial);
}

/* Sees what no connect does: datagrams, raw and ping sockets, and sockets that were open before a change. */
SEC("cgroup_skb/egress")
int on_egress(struct __sk_buff *skb)
{
	struct socket_tag *tag = tag_of(skb);
	struct packet packet = {};

	if (!tag)
		return 1;
	read_packet(skb, &packet, true);
	/* The peer may learn that the connection is over. */
	if (tag->cut && is_reset(skb))
		return 1;
	/* An ended session's socket is not judged again merely for closing. */
	int refused = is_live(tag) || skb->len > packet.payload ? judge_written(tag, &packet.peer)
								: last_verdict(tag);
	bool held = skb->len > packet.payload && is_held_socket(tag);

	/* TCP sends the segment again. Once the session has ended, nobody is left to agree to that. */
	if (held && !refused && is_live(tag))
		return 0;
	if (!refused && !held && !read_dns(skb, tag, &packet, true)) {
		if (packet.protocol != PROTOCOL_TCP || skb->len <= packet.payload)
			return 1;
		if (!cuts_query(skb, tag, &packet.peer, packet.payload, packet.seq))
			return holds_hello(skb, tag->pid, packet.payload) ? 0 : 1;
	}
	cut_socket(skb);
	return 0;
}

/* Cuts an agent's socket if its session has ended with the link held. */
STEP cut_if_abandoned(__u64 cookie, __u32 slot, __u32 serial, __u32 pid)
{
	struct session *session = entry(&sessions, slot);

	if ((!session || session->serial != serial) && is_link_held(serial))
		update_map(&cut_sockets, &cookie, &pid, BPF_ANY);
	return DONE;
}

/* The context of `judge_unsent`: see native/gate/cut_sockets.c. */
struct unsent {
	__u64 cookie;
	struct socket_tag tag;
};

/* Cuts a TCP socket if its unsent bytes are refused. They may not try to leave until no program is left. */
SEC("syscall")
int judge_unsent(struct unsent *ctx)
{
	const struct member *owner = &ctx->tag.member;

	if (is_agent(owner))
		cut_if_abandoned(ctx->cookie, owner->slot, owner->serial, ctx->tag.pid);

	/* The verifier lets no pointer into the context be passed around. */
	struct socket_tag tag = ctx->tag;

	if (tag.destination.port && !tag.listens && judge_written(&tag, &tag.destination))
		note_cut(&tag, ctx->cookie);
	return 0;
}

SEC("cgroup_skb/ingress")
int on_ingress(struct __sk_buff *skb)
{
	struct socket_tag *tag = tag_of(skb);
	struct packet packet = {};

	if (!tag)
		return judge_caller(skb) ? 0 : 1;
	read_packet(skb, &packet, false);
	return read_dns(skb, tag, &packet, false) ? 0 : 1;
}
