/* SPDX-License-Identifier: GPL-2.0 */
/* Uprobes at a TLS library's plaintext boundary. Each probe's cookie names the function's convention. */
#pragma once

#include "capture/capture.h"
#include "core/registers.h"

enum convention {
	/* (ssl, buffer, size), returning the count. */
	CONVENTION_READ,
	CONVENTION_WRITE,
	/* (ssl, buffer, size, &count). Newer OpenSSL puts a flags word before a write's count. */
	CONVENTION_READ_EX,
	CONVENTION_WRITE_EX,
	/* One TLS record each: aws-lc's EVP_AEAD_CTX functions, and ring's ciphers. */
	CONVENTION_AEAD_OPEN,
	CONVENTION_AEAD_SEAL,
	CONVENTION_AEAD_SEAL_SCATTER,
	CONVENTION_RING_OPEN,
	CONVENTION_RING_SEAL,
	/* (connection, buffer, size), in Go's own registers. */
	CONVENTION_GO_READ,
	CONVENTION_GO_WRITE,
	CONVENTION_GO_READ_RETURN,
};

#define APPLICATION_DATA 23
#define PADDING_LIMIT 256
#define LOWEST_POINTER 4096

/* How a buffer's end is to be read. */
enum framing {
	FRAMING_NONE,
	FRAMING_PLAIN,
	FRAMING_PADDED
};

struct tls_call {
	__u64 stream;
	__u64 buffer;
	__u64 size;
	/* Where the function leaves its count, or 0. */
	__u64 count_at;
	__u32 convention;
	__u32 framing;
};

/*
 * By thread or goroutine, and direction. If one probed function calls another, the inner call takes the entry
 * over, so the bytes are sent once.
 */
MAP(tls_calls, LRU_HASH, struct stream_key, struct tls_call, 8192);

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline __u32 direction_of(__u32 convention)
{
	return !(1 << convention &
		 (1 << CONVENTION_WRITE | 1 << CONVENTION_WRITE_EX | 1 << CONVENTION_AEAD_SEAL |
		  1 << CONVENTION_AEAD_SEAL_SCATTER | 1 << CONVENTION_RING_SEAL | 1 << CONVENTION_GO_WRITE));
}

/*
 * The ciphers serve other uses too, so only what authenticates a TLS record's header counts. A key's address
 * is used again by later connections; the nonce's first four bytes, which are fixed for a key, tell them
 * apart.
 */
STEP describe_record(struct tls_call *call, __u64 nonce, __u64 header_at, __u64 header_size)
{
	__u8 header[13] = {};

	if (!call)
		return DONE;
	call->stream ^= user_word(nonce) << 32;
	call->framing = FRAMING_NONE;
	if (header_size == 5) {
		bpf_probe_read_user(header, 5, (void *)header_at);
		if (header[0] == APPLICATION_DATA && header[1] == 3)
			call->framing = FRAMING_PADDED;
	} else if (header_size == 13) {
		bpf_probe_read_user(header, 13, (void *)header_at);
		if (header[8] == APPLICATION_DATA && header[9] == 3)
			call->framing = FRAMING_PLAIN;
	}
	return DONE;
}

/* TLS 1.3 ends a record with its type, and then any number of zeros. */
STEP strip_byte(struct tls_call *call)
{
	__u8 last = 0;

	if (!call || !call->size || bpf_probe_read_user(&last, 1, (void *)call->buffer + --call->size))
		return DONE;
	if (last)
		call->framing = last == APPLICATION_DATA ? FRAMING_PLAIN : FRAMING_NONE;
	return last ? DONE : MORE;
}

STEP send_plaintext(struct tls_call *call)
{
	struct member *member = current_member();
	struct copy copy = {};

	if (!call || !member)
		return DONE;
	if (call->framing == FRAMING_PADDED)
		REPEAT(PADDING_LIMIT, strip_byte(call));
	if (call->framing == FRAMING_NONE)
		return DONE;
	begin_record(&copy.record, member, current_pid(), RECORD_CHUNK);
	copy.record.stream = call->stream;
	copy.record.direction = direction_of(call->convention);
	return call->framing == FRAMING_PLAIN ? copy_out(&copy, call->buffer, call->size) : note_gap(&copy);
}

static __always_inline struct stream_key call_key(struct pt_regs *regs, __u32 convention)
{
	__u64 goroutine = regs->GOROUTINE;

	return (struct stream_key){convention >= CONVENTION_GO_READ ? goroutine : current_tid(),
				   current_pid(), direction_of(convention)};
}

/* Inline, since Linux 6.1 takes no map key from a global function's argument. */
static __always_inline int finish_call(struct stream_key *key, __u64 result)
{
	struct tls_call *begun = bpf_map_lookup_elem(&tls_calls, key), call;

	if (!begun)
		return DONE;
	call = *begun;
	bpf_map_delete_elem(&tls_calls, key);
	if (call.convention != CONVENTION_RING_OPEN) {
		__u64 count = call.count_at ? user_word(call.count_at) : (__u32)result;

		if ((int)result <= 0 || count > call.size)
			return DONE;
		call.size = count;
	}
	return send_plaintext(&call);
}

SEC("uprobe")
int on_tls_call(struct pt_regs *regs)
{
	__u32 convention = bpf_get_attach_cookie(regs);
	struct tls_call call = {regs->FUNCTION_ARGUMENT_1,
				regs->FUNCTION_ARGUMENT_2,
				regs->FUNCTION_ARGUMENT_3,
				0,
				convention,
				FRAMING_PLAIN};
	struct stream_key key = call_key(regs, convention);
	__u64 third = regs->FUNCTION_ARGUMENT_3, fourth = regs->FUNCTION_ARGUMENT_4;
	__u64 fifth = regs->FUNCTION_ARGUMENT_5, sixth = regs->FUNCTION_ARGUMENT_6;
	__u64 go_first = regs->GO_ARGUMENT_1, go_second = regs->GO_ARGUMENT_2, go_third = regs->GO_ARGUMENT_3;
	bool is_ready = false;

	if (!current_member())
		return 0;
	switch (convention) {
	case CONVENTION_READ_EX:
	case CONVENTION_WRITE_EX:
		call.count_at = fourth < LOWEST_POINTER ? fifth : fourth;
		break;
	case CONVENTION_AEAD_OPEN:
		call.count_at = third;
		call.size = fourth;
		describe_record(&call, fifth, LATER_ARGUMENT(regs, 9), LATER_ARGUMENT(regs, 10));
		break;
	case CONVENTION_AEAD_SEAL:
		call.buffer = LATER_ARGUMENT(regs, 7);
		call.size = LATER_ARGUMENT(regs, 8);
		describe_record(&call, fifth, LATER_ARGUMENT(regs, 9), LATER_ARGUMENT(regs, 10));
		is_ready = true;
		break;
	case CONVENTION_AEAD_SEAL_SCATTER:
		call.buffer = LATER_ARGUMENT(regs, 8);
		call.size = LATER_ARGUMENT(regs, 9);
		describe_record(&call, sixth, LATER_ARGUMENT(regs, 12), LATER_ARGUMENT(regs, 13));
		is_ready = true;
		break;
	case CONVENTION_RING_OPEN:
	case CONVENTION_RING_SEAL:
		is_ready = convention == CONVENTION_RING_SEAL;
		call.stream = call.buffer;
		call.buffer = sixth;
		call.size = LATER_ARGUMENT(regs, 7) - (is_ready ? 0 : LATER_ARGUMENT(regs, 8));
		describe_record(&call, third, fourth, call.size <= PIECE_SIZE ? fifth : 0);
		break;
	case CONVENTION_GO_READ:
	case CONVENTION_GO_WRITE:
		is_ready = convention == CONVENTION_GO_WRITE;
		call.stream = go_first;
		call.buffer = go_second;
		call.size = go_third;
		break;
	case CONVENTION_GO_READ_RETURN:
		finish_call(&key, go_first);
		return 0;
	}
	if (is_ready)
		send_plaintext(&call);
	else
		update_map(&tls_calls, &key, &call, BPF_ANY);
	return 0;
}

SEC("uretprobe")
int on_tls_return(struct pt_regs *regs)
{
	struct stream_key key = call_key(regs, bpf_get_attach_cookie(regs));

	finish_call(&key, regs->FUNCTION_RESULT);
	return 0;
}
