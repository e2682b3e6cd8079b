/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holding an agent's TLS handshake until its code is probed, so that no first request goes unseen.
 *
 * The ClientHello is dropped on its way out, and TCP tries again after 0.2 s, 0.6 s, 1.4 s and so on. The
 * process is never stopped, and the deadline is checked here, so a stalled daemon cannot strand it.
 */
#pragma once

#include "capture/capture.h"
#include "network/network.h"

#define TLS_HANDSHAKE 22
#define CLIENT_HELLO 1

struct watch {
	/* When the process last got new code. */
	__u64 stamp;
	__u64 deadline_ns;
	__u64 exec_id;
	__u32 serial;
};

MAP(watches, LRU_HASH, __u32, struct watch, 8192);
/* Written by the daemon: the `stamp` that each process had when its code was last probed. */
MAP(probed, LRU_HASH, __u32, __u64, 8192);

static __always_inline bool is_probed(__u32 pid, const struct watch *watch)
{
	__u64 *stamp = entry(&probed, pid);

	return stamp && *stamp == watch->stamp;
}

static __always_inline struct watch *watch_of(__u32 pid, const struct member *member)
{
	struct watch fresh = {bpf_ktime_get_ns(), 0, member->exec_id, member->serial},
		     *watch = entry(&watches, pid);

	if (watch && watch->serial == member->serial && watch->exec_id == member->exec_id)
		return watch;
	update_map(&watches, &pid, &fresh, BPF_ANY);
	return entry(&watches, pid);
}

STEP send_notice(struct member *member, __u32 pid, __u32 type)
{
	struct record *record = member ? bpf_ringbuf_reserve(&plaintext, sizeof(*record), 0) : NULL;

	if (record) {
		begin_record(record, member, pid, type);
		bpf_ringbuf_submit(record, 0);
	}
	return DONE;
}

STEP note_new_code(struct member *member, __u32 pid)
{
	struct watch *watch = member ? watch_of(pid, member) : NULL;

	if (!watch)
		return DONE;
	/* New code does not extend a hold that is under way. */
	if (is_probed(pid, watch))
		watch->deadline_ns = 0;
	watch->stamp = bpf_ktime_get_ns();
	if (bpf_ringbuf_query(&plaintext, BPF_RB_AVAIL_DATA) < PLAINTEXT_RING_SIZE / 2)
		send_notice(member, pid, RECORD_CODE);
	return DONE;
}

/* Whether to drop a TCP segment whose payload begins at `payload`. */
STEP holds_hello(struct __sk_buff *skb, __u32 pid, __u32 payload)
{
	struct capture_settings *setup = entry(&capture_setup, 0);
	struct member *member = entry(&members, pid);
	struct watch *watch;
	__u8 head[6];

	if (!setup || !member || !is_agent(member) || bpf_skb_load_bytes(skb, payload, head, sizeof(head)))
		return false;
	if (head[0] != TLS_HANDSHAKE || head[1] != 3 || head[5] != CLIENT_HELLO ||
	    !entry(&guarded, setup->daemon))
		return false;
	if (!(watch = watch_of(pid, member)) || is_probed(pid, watch))
		return false;
	if (!watch->deadline_ns) {
		watch->deadline_ns = bpf_ktime_get_ns() + setup->hold_ns;
		send_notice(member, pid, RECORD_WAITING);
	}
	return bpf_ktime_get_ns() < watch->deadline_ns;
}
