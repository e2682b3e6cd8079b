/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds watched values in the buffers of a system call. src/kernel-maps/value-filter.ts computes the same
 * hashes.
 *
 * One gram in every `stride` bytes is looked up in the filter. At a hit, each place where a window with that
 * gram could end is tried against the filter too, and what passes is looked up by its fingerprint.
 */
#pragma once

#include "decision/case.h"
#include "network/transfer.h"
#include "secrets/streams.h"

#define MULTIPLIER ((__u64)MULTIPLIER_HIGH << 32 | MULTIPLIER_LOW)

enum scan_size {
	/* A chunk is copied in at this offset, with the stream's tail just before it. */
	CHUNK_AT = 32,
	CHUNK_SIZE = 16384 - 256,
	FIRST_GRAM = CHUNK_AT - 8,
	BLOCK_GRAMS = 16,
	BLOCK_SIZE = 8 * BLOCK_GRAMS,
	PLACE_MASK = 16383,
};

/* It lives in the `text` of a scratch slot. */
struct value_scan {
	__u8 text[PLACE_MASK + 1 + 2 * BLOCK_SIZE];
	struct transfer transfer;
	struct record record;
	struct exposure exposure;
	struct pending_reason reason;
	__u64 sip[4];
	/* Bytes that may still be scanned. */
	__u64 left;
	/* Where the chunk in `text` ends. */
	__u32 end;
	bool can_refuse;
	bool found;
	bool refused;
	bool unreadable;
};

_Static_assert(sizeof(struct value_scan) <= TEXT_SIZE, "a scan must fit a scratch slot's text");
_Static_assert(__builtin_offsetof(struct value_scan, exposure) ==
		       __builtin_offsetof(struct value_scan, record) + sizeof(struct record),
	       "a record and its payload are sent as one");

static __always_inline __u64 word_before(struct value_scan *scan, __u32 end, __u32 distance)
{
	return *(__u64 *)&scan->text[MASKED(end - distance, PLACE_MASK)];
}

static __always_inline __u64 is_set(const struct value_filter *filter, __u64 hash)
{
	return filter->bits[hash >> (64 - FILTER_ORDER + 3)] >> (hash >> (64 - FILTER_ORDER) & 7) & 1;
}

static __always_inline __u64 mixed(__u64 hash, __u64 word)
{
	return (rotated(hash, 32) ^ word) * MULTIPLIER;
}

static __always_inline void sip_word(__u64 *v, __u64 word)
{
	v[3] ^= word;
	sip_round(v);
	sip_round(v);
	v[0] ^= word;
}

static __always_inline void count_hold(__u32 serial)
{
	__u32 none = 0, *holds;

	update_map(&link_holds, &serial, &none, BPF_NOEXIST);
	if ((holds = entry(&link_holds, serial)))
		__sync_fetch_and_add(holds, 1);
}

/* Refuses the call, holds the link or lets the value pass, and tells the daemon. */
static __always_inline void expose(struct value_scan *scan, struct value_key *key,
				   const struct watched_value *value)
{
	__u32 fate = !refuses(value->effect) ? FATE_PASSED : scan->can_refuse ? FATE_REFUSED : FATE_HELD;

	scan->exposure.fate = fate;
	scan->found = true;
	if (fate == FATE_REFUSED) {
		scan->refused = true;
		scan->reason.reason = (struct reason_key){value->generation, value->rule};
		scan->reason.reason.asks = value->effect == EFFECT_ASK && !entry(&unattended, key->serial);
	} else if (update_map(&exposed, key, &fate, BPF_NOEXIST) == -EEXIST) {
		__u32 *earlier = bpf_map_lookup_elem(&exposed, key);

		if (!earlier || *earlier == fate || fate == FATE_PASSED)
			return;
		*earlier = fate;
	}
	/* After the entry in `exposed`, so that the daemon finds the value behind each hold that it counts.
	 */
	if (fate == FATE_HELD)
		count_hold(key->serial);
	scan->exposure.fingerprint = key->fingerprint;
	bpf_get_current_comm(scan->exposure.comm, sizeof(scan->exposure.comm));
	/* A program that keeps trying must not fill the ring. */
	if (fate != FATE_REFUSED ||
	    bpf_ringbuf_query(&plaintext, BPF_RB_AVAIL_DATA) < PLAINTEXT_RING_SIZE / 2)
		bpf_ringbuf_output(&plaintext, &scan->record, sizeof(scan->record) + sizeof(scan->exposure),
				   0);
}

/* Looks up the window of `size` bytes before `end`, by the SipHash of its size and three words that cover it.
 */
STEP check_window(struct value_scan *scan, struct value_filter *filter, __u32 end, __u32 size)
{
	if (!scan || !filter)
		return DONE;

	__u64 *v = scan->sip;
	struct watched_value *value;

	v[0] = filter->key[0] ^ 0x736f6d6570736575;
	v[1] = filter->key[1] ^ 0x646f72616e646f6d;
	v[2] = filter->key[0] ^ 0x6c7967656e657261;
	v[3] = filter->key[1] ^ 0x7465646279746573;
	sip_word(v, size);
	sip_word(v, word_before(scan, end, 8));
	sip_word(v, word_before(scan, end, size < 16 ? size : 16));
	sip_word(v, word_before(scan, end, size));
	sip_word(v, 32ULL << 56);
	v[2] ^= 0xff;
	sip_word(v, 0);
	sip_word(v, 0);

	/* On the stack, since Linux 6.1 takes no map key from a global function's argument. */
	struct value_key key = {v[0] ^ v[1] ^ v[2] ^ v[3], scan->record.serial};

	if ((value = bpf_map_lookup_elem(&watched_values, &key)))
		expose(scan, &key, value);
	return DONE;
}

/* Tries each size of window at each place where one with this gram could end. */
STEP check_gram(struct value_scan *scan, struct value_filter *filter, __u32 at)
{
	const __u32 sizes[] = {8, 12, 16, LONGEST_WINDOW};

	if (!scan || !filter)
		return DONE;
#pragma nounroll
	for (__u32 back = 0; back < 8 && back < filter->stride; back++) {
		__u32 end = at + GRAM_SIZE + back;
		__u8 *window = &scan->text[MASKED(end - LONGEST_WINDOW, PLACE_MASK)];
		__u64 hash = 0;

		/* What ends in the tail was tried with the chunk before. */
		if (end <= CHUNK_AT || end > scan->end)
			continue;
#pragma unroll
		for (int i = 0; i < 4; i++) {
			hash = mixed(hash, *(__u64 *)&window[LONGEST_WINDOW - sizes[i]]);
			if (*(volatile __u32 *)&filter->sizes >> sizes[i] & 1 && is_set(filter, hash))
				check_window(scan, filter, end, sizes[i]);
		}
	}
	return DONE;
}

/* Looks up the grams at `at`, `at` + 8 and so on. Returns DONE past the end of the chunk. */
STEP scan_block(struct value_scan *scan, struct value_filter *filter, __u32 at)
{
	if (!scan || !filter || at + GRAM_SIZE > scan->end)
		return DONE;

	__u64 *words = (__u64 *)&scan->text[MASKED(at, PLACE_MASK)];
	/* The shift drops the bytes past the gram. */
	__u64 multiplier = MULTIPLIER << 8 * (8 - GRAM_SIZE);

#pragma unroll
	for (int i = 0; i < BLOCK_GRAMS; i++)
		if (__builtin_expect(is_set(filter, words[i] * multiplier), false))
			check_gram(scan, filter, at + 8 * i);
	return MORE;
}

STEP scan_chunk(struct value_scan *scan, struct value_filter *filter)
{
	if (!scan || !filter || !scan->left || scan->refused || !has_buffer(&scan->transfer))
		return DONE;

	__u64 size = scan->transfer.size < scan->left ? scan->transfer.size : scan->left;
	__u64 *tail = (__u64 *)&scan->text[CHUNK_AT - LONGEST_WINDOW];

	size = size < CHUNK_SIZE ? size : CHUNK_SIZE;
	if (bpf_probe_read_user(&scan->text[CHUNK_AT], MASKED(size, PLACE_MASK),
				(void *)scan->transfer.address))
		scan->unreadable = true;
	scan->transfer.address += size;
	scan->transfer.size -= size;
	scan->left -= size;
	scan->end = CHUNK_AT + size;
	REPEAT(CHUNK_SIZE / BLOCK_SIZE + 1, scan_block(scan, filter, FIRST_GRAM + turn * BLOCK_SIZE));
	if (filter->stride < 8)
		REPEAT(CHUNK_SIZE / BLOCK_SIZE + 1,
		       scan_block(scan, filter, FIRST_GRAM + 4 + turn * BLOCK_SIZE));
#pragma unroll
	for (int i = 0; i < LONGEST_WINDOW / 8; i++)
		tail[i] = word_before(scan, scan->end, LONGEST_WINDOW - 8 * i);
	return MORE;
}

STEP scan_chunks(struct value_scan *scan, struct value_filter *filter)
{
	return REPEAT(128, scan_chunk(scan, filter));
}

/* Scans the transfer, which goes on from the stream's tail. Returns whether all of it was read. */
static __always_inline bool scan_values(struct value_scan *scan, struct value_filter *filter,
					struct agent_stream *stream)
{
	void *tail = &scan->text[CHUNK_AT - LONGEST_WINDOW];

	__builtin_memcpy(__builtin_assume_aligned(tail, 8), stream->tail, LONGEST_WINDOW);
	scan->found = scan->refused = scan->unreadable = false;
	REPEAT(128, scan_chunks(scan, filter));
	/* A failed read fills its target with zeros, so no value stays behind in a map. */
	if (scan->found)
		bpf_probe_read_kernel(scan->text, sizeof(scan->text), NULL);
	if (!scan->refused)
		__builtin_memcpy(stream->tail, __builtin_assume_aligned(tail, 8), LONGEST_WINDOW);
	return scan->refused || !(scan->unreadable || has_buffer(&scan->transfer));
}
