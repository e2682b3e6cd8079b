/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Both backends: plaintext on pipes and sockets, copied as each call returns, and the secret guard's part in
 * those calls. The daemon attaches this only while a session lives, since every system call on the host
 * passes through it.
 */
#pragma once

#include "capture/hold.h"
#include "databases/query.h"
#include "secrets/guard.h"

#define LAST_STANDARD_FD 2
/* How far into a message, from either end, its `"jsonrpc"` is looked for. */
#define EDGE_SIZE 64
#define JSONRPC_KEY 0x6370726e6f736a22ULL
#define FOUR(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

enum traffic {
	TRAFFIC_UNKNOWN,
	TRAFFIC_OTHER,
	TRAFFIC_JSON_RPC,
	TRAFFIC_HTTP,
	TRAFFIC_DATABASE
};

/* What a process uses a pipe or socket for, by its inode. */
MAP(traffic, LRU_HASH, struct stream_key, __u32, 16384);

STEP is_json_rpc_key(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word == JSONRPC_KEY;
}

STEP names_json_rpc(__u64 from)
{
	return REPEAT(EDGE_SIZE, is_json_rpc_key(from + turn));
}

/* Judges by the first buffer, of which `size` bytes are filled. An unknown use is judged again at each call.
 */
STEP classify(struct peer *peer, __u64 address, __u64 size, __u32 direction)
{
	struct member *member = current_member();
	__u32 head = 0;

	if (!peer || !member)
		return TRAFFIC_UNKNOWN;
	if (engine_of(peer))
		return TRAFFIC_DATABASE;
	bpf_probe_read_user(&head, sizeof(head), (void *)address);
	if (!is_agent(member) || (!peer->port && peer->name[0]))
		return TRAFFIC_OTHER;
	if (peer->port) {
		bool is_request = head == FOUR('P', 'O', 'S', 'T') || head == FOUR('G', 'E', 'T', ' ');

		return direction == DIRECTION_SEND && is_request ? TRAFFIC_HTTP : TRAFFIC_OTHER;
	}
	if ((head & 0xff) != '{')
		return TRAFFIC_UNKNOWN;
	return names_json_rpc(address) || (size > EDGE_SIZE && names_json_rpc(address + size - EDGE_SIZE))
		       ? TRAFFIC_JSON_RPC
		       : TRAFFIC_UNKNOWN;
}

struct delivery {
	struct copy copy;
	struct transfer transfer;
	/* Of the call's result. */
	__u64 left;
};

STEP copy_buffer(struct delivery *delivery)
{
	if (!delivery || !delivery->left || !has_buffer(&delivery->transfer))
		return DONE;

	__u64 size = delivery->transfer.size < delivery->left ? delivery->transfer.size : delivery->left;

	copy_out(&delivery->copy, delivery->transfer.address, size);
	delivery->left -= size;
	delivery->transfer.size = 0;
	return MORE;
}

STEP copy_buffers(struct delivery *delivery)
{
	return REPEAT(32, copy_buffer(delivery));
}

/* Fills in the record's stream, channel and peer. Returns whether the transfer is to be copied. */
STEP is_wanted(struct delivery *delivery)
{
	if (!delivery)
		return false;

	struct record *record = &delivery->copy.record;
	struct transfer *transfer = &delivery->transfer;
	struct file *file = file_of(current_task(), transfer->fd);
	struct inode *inode = READ(file, f_inode);
	__u32 format = READ(inode, i_mode) & S_IFMT, *known, use;
	struct sock *sk = NULL;

	if (format == S_IFSOCK)
		sk = READ((struct socket *)READ(file, private_data), sk);
	else if (format != S_IFIFO)
		return false;

	struct stream_key key = {READ(inode, i_ino), record->pid};

	known = bpf_map_lookup_elem(&traffic, &key);
	use = known ? *known : TRAFFIC_UNKNOWN;
	if (use == TRAFFIC_OTHER || !has_buffer(transfer))
		return false;
	read_peer(&record->peer, (__u64)sk);
	if (!use) {
		__u64 filled = transfer->size < delivery->left ? transfer->size : delivery->left;

		if (!(use = classify(&record->peer, transfer->address, filled, transfer->direction)))
			return false;
		update_map(&traffic, &key, &use, BPF_ANY);
	}
	record->stream = key.stream;
	record->direction = transfer->direction;
	record->channel = use == TRAFFIC_JSON_RPC ? CHANNEL_STDIO : CHANNEL_SOCKET;
	if (use == TRAFFIC_DATABASE)
		return transfer->direction == DIRECTION_SEND &&
		       !is_cut(READ(sk, __sk_common.skc_cookie.counter));
	/* The agent's own input and output lead to whatever started it. */
	return use == TRAFFIC_HTTP || (use == TRAFFIC_JSON_RPC && transfer->fd > LAST_STANDARD_FD);
}

static __always_inline bool is_transfer(__u64 number)
{
	return number == NR_64(read) || number == NR_64(write) || number == NR_64(readv) ||
	       number == NR_64(writev) || number == NR_64(sendto) || number == NR_64(recvfrom) ||
	       number == NR_64(sendmsg) || number == NR_64(recvmsg);
}

STEP capture_transfer(__u64 registers, __u64 size)
{
	struct member *member = current_member();
	struct delivery delivery = {.left = size};

	if (!member || !begin_transfer(&delivery.transfer, registers))
		return DONE;
	if (delivery.transfer.direction == DIRECTION_RECEIVE && !is_agent(member))
		return DONE;
	begin_record(&delivery.copy.record, member, current_pid(), RECORD_CHUNK);
	if (!is_wanted(&delivery))
		return DONE;
	REPEAT(BUFFER_LIMIT / 32, copy_buffers(&delivery));
	if (delivery.left)
		note_gap(&delivery.copy);
	return DONE;
}

SEC("tp_btf/sys_exit")
int on_transfer(__u64 *ctx)
{
	struct pt_regs *regs = (struct pt_regs *)ctx[0];
	__u64 number = regs->CALL_NUMBER, registers;
	long result = ctx[1];
	/* An exec, or an mmap of a file's code. */
	bool loads = number == NR_64(execve) || number == NR_64(execveat)
			     ? !result
			     : number == NR_64(mmap) && regs->CALL_ARGUMENT_3 & PROT_EXEC &&
				       (int)regs->CALL_ARGUMENT_5 >= 0;
	struct member *member;
	bool moved = result > 0 && (is_transfer(number) || is_receive(number));
	bool opened = result >= 0 && (number == NR_64(openat) || (int)number == NR_64(open));

	if (!(loads || moved || opened) || !(member = current_member()))
		return 0;
	if (member->flags & MEMBER_AWAITS_DAEMON)
		await_daemon();
	if (opened)
		return 0;

	if (loads) {
		if (is_agent(member))
			note_new_code(member, current_pid());
		return 0;
	}
	/* A global function takes no kernel pointer, and this copy makes a number of it. */
	bpf_probe_read_kernel(&registers, sizeof(registers), &regs);
	if (is_receive(number) && !is_tool(member))
		guard_input(registers, result);
	capture_transfer(registers, result);
	return 0;
}
