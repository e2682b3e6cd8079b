/* SPDX-License-Identifier: GPL-2.0 */
/* The buffers of a 64-bit read or write call, and the far end of the socket that it uses. */
#pragma once

#include "capture/capture.h"
#include "core/registers.h"
#include "network/network.h"

#define MSG_PEEK 2
#define BUFFER_LIMIT 1024

enum engine {
	ENGINE_NONE,
	ENGINE_POSTGRES,
	ENGINE_MYSQL,
	ENGINE_MONGODB
};

struct transfer {
	/* The current buffer, and the `struct iovec`s after it. */
	__u64 address;
	__u64 size;
	__u64 vector;
	__u64 count;
	__u32 fd;
	__u32 direction;
};

/* Returns false for any other call. */
STEP begin_transfer(struct transfer *transfer, __u64 registers)
{
	struct pt_regs *regs = (struct pt_regs *)registers;
	__u64 number = READ(regs, CALL_NUMBER), second = READ(regs, CALL_ARGUMENT_2),
	      third = READ(regs, CALL_ARGUMENT_3);

	if (!transfer || is_compat(current_task()))
		return false;
	*transfer = (struct transfer){.fd = READ(regs, CALL_ARGUMENT_1)};
	transfer->direction = number == NR_64(read) || number == NR_64(readv) || number == NR_64(recvfrom) ||
			      number == NR_64(recvmsg) || number == NR_64(pread64) ||
			      number == NR_64(preadv) || number == NR_64(preadv2);
	switch (number) {
	case NR_64(pread64):
	case NR_64(pwrite64):
	case NR_64(read):
	case NR_64(write):
	case NR_64(sendto):
	case NR_64(recvfrom):
		transfer->address = second;
		transfer->size = third;
		return number != NR_64(recvfrom) || !(READ(regs, CALL_ARGUMENT_4) & MSG_PEEK);
	case NR_64(preadv):
	case NR_64(pwritev):
	case NR_64(preadv2):
	case NR_64(pwritev2):
	case NR_64(readv):
	case NR_64(writev):
		transfer->vector = second;
		transfer->count = third;
		return true;
	case NR_64(sendmsg):
	case NR_64(recvmsg):
		bpf_probe_read_user(&transfer->vector, 2 * sizeof(__u64), (void *)second + 16);
		return number != NR_64(recvmsg) || !(third & MSG_PEEK);
	}
	return false;
}

/* Moves on to the next buffer if this one is used up. Returns false past the last. */
static __always_inline bool has_buffer(struct transfer *transfer)
{
	if (transfer->size)
		return true;
	if (!transfer->count ||
	    bpf_probe_read_user(&transfer->address, 2 * sizeof(__u64), (void *)transfer->vector))
		return false;
	transfer->vector += 2 * sizeof(__u64);
	transfer->count--;
	return true;
}

STEP read_peer(struct peer *peer, __u64 socket)
{
	struct sock *sk = (struct sock *)socket;
	__u32 family = READ(sk, __sk_common.skc_family);

	if (!peer)
		return DONE;
	__builtin_memset(peer, 0, sizeof(*peer));
	if (family == AF_UNIX) {
		struct unix_address *address =
			READ((struct unix_sock *)READ((struct unix_sock *)sk, peer), addr);
		char *name =
			(char *)address + bpf_core_field_offset(struct unix_address, name) + sizeof(short);

		bpf_probe_read_kernel(peer->name,
				      INDEX(READ(address, len) - sizeof(short), SOCKET_NAME_SIZE + 1), name);
		if (address && !peer->name[0])
			peer->name[0] = '@';
	} else if (family == AF_INET || family == AF_INET6) {
		peer->port = bpf_ntohs(READ(sk, __sk_common.skc_dport));
		if (family == AF_INET)
			set_ipv4((struct destination *)peer->name, READ(sk, __sk_common.skc_daddr));
		else
			bpf_core_read(peer->name, 16, &sk->__sk_common.skc_v6_daddr);
	}
	return DONE;
}

static __always_inline __u32 engine_on_port(__u32 port)
{
	return port == 5432			? ENGINE_POSTGRES
	       : port == 3306			? ENGINE_MYSQL
	       : port >= 27017 && port <= 27019 ? ENGINE_MONGODB
						: ENGINE_NONE;
}

STEP engine_named_at(struct peer *peer, __u32 at)
{
	__u64 word = 0;

	if (!peer)
		return ENGINE_NONE;
	bpf_probe_read_kernel(&word, 5, &peer->name[INDEX(at, SOCKET_NAME_SIZE - 4)]);
	word |= FIVE(' ', ' ', ' ', ' ', ' ');
	return word == FIVE('p', 'g', 's', 'q', 'l')   ? ENGINE_POSTGRES
	       : word == FIVE('m', 'y', 's', 'q', 'l') ? ENGINE_MYSQL
	       : word == FIVE('m', 'o', 'n', 'g', 'o') ? ENGINE_MONGODB
						       : ENGINE_NONE;
}

/* The last name in a path counts, since a directory may be called anything. */
STEP engine_of(struct peer *peer)
{
	if (!peer || peer->port || !peer->name[0])
		return peer ? engine_on_port(peer->port) : ENGINE_NONE;
#pragma nounroll
	for (int at = SOCKET_NAME_SIZE - 5; at >= 0; at--) {
		int engine = engine_named_at(peer, at);

		if (engine)
			return engine;
	}
	return ENGINE_NONE;
}
