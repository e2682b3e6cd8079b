/* SPDX-License-Identifier: GPL-2.0 */
/* The ring that carries plaintext. */
#pragma once

#include "core/report.h"

enum capture_limit {
	PLAINTEXT_RING_SIZE = 32 << 20,
	/* Kept free of plaintext, so that there is always room to report a loss or a waiting process. */
	RING_HEADROOM = 256 << 10,
	/* A TLS record fits in one piece. */
	PIECE_SIZE = 16640,
	SOCKET_NAME_SIZE = 108,
};

enum record_type {
	RECORD_CHUNK,
	/* The process has new code, which may hold a TLS library. */
	RECORD_CODE,
	/* Its TLS handshake waits for the probes. */
	RECORD_WAITING,
	/* The payload is a `struct refusal`. */
	RECORD_REFUSAL,
	/* The payload is a `struct exposure`. */
	RECORD_EXPOSURE,
	/* The process has opened a file that the daemon has yet to search for secrets. */
	RECORD_UNREAD,
};

enum channel {
	CHANNEL_TLS,
	CHANNEL_STDIO,
	CHANNEL_SOCKET
};
enum direction {
	DIRECTION_SEND,
	DIRECTION_RECEIVE
};

/* A socket's far end: a unix socket's name; or, with a port, an address in its first 16 bytes. */
struct peer {
	__u32 port;
	__u8 name[SOCKET_NAME_SIZE];
};

/* `room` bytes follow, of which `size` count. */
struct record {
	__u64 time_ns;
	__u64 stream;
	__u32 slot;
	__u32 serial;
	__u32 pid;
	__u32 size;
	__u32 room;
	__u8 type;
	__u8 channel;
	__u8 direction;
	__u8 lost;
	struct peer peer;
};

struct stream_key {
	__u64 stream;
	__u32 pid;
	__u32 direction;
};

/* Written by the daemon. */
struct capture_settings {
	__u64 hold_ns;
	/* The daemon's pid, or 0 if it captures nothing. */
	__u32 daemon;
};

MAP(capture_setup, ARRAY, __u32, struct capture_settings, 1);
/* Streams whose last bytes were lost. */
MAP(gaps, LRU_HASH, struct stream_key, __u8, 4096);
RING(plaintext, PLAINTEXT_RING_SIZE);

/* The processes whose conversations are read: the agent's own, and those of an agent that it started. */
static __always_inline bool is_agent(const struct member *member)
{
	return !(member->flags & MEMBER_CHILD) || member->flags & MEMBER_NESTED;
}

static __always_inline void begin_record(struct record *record, const struct member *member, __u32 pid,
					 __u32 type)
{
	__builtin_memset(record, 0, sizeof(*record));
	record->time_ns = bpf_ktime_get_ns();
	record->slot = member->slot;
	record->serial = member->serial;
	record->pid = pid;
	record->type = type;
}

/* Other channels get half of the ring, so that a flood on them costs no model traffic. */
static __always_inline bool has_room(const struct record *record)
{
	__u64 share = record->channel == CHANNEL_TLS ? PLAINTEXT_RING_SIZE - RING_HEADROOM
						     : PLAINTEXT_RING_SIZE / 2;

	return bpf_ringbuf_query(&plaintext, BPF_RB_AVAIL_DATA) < share;
}

/* `room` must be a constant. */
static __always_inline bool put_piece(struct record *record, __u64 address, __u64 size, __u32 room)
{
	struct record *copy = bpf_ringbuf_reserve(&plaintext, sizeof(*copy) + room, 0);

	if (!copy)
		return false;
	*copy = *record;
	copy->size = size;
	copy->room = room;
	if (bpf_probe_read_user(copy + 1, INDEX(size, room + 1), (void *)address)) {
		bpf_ringbuf_discard(copy, 0);
		return false;
	}
	bpf_ringbuf_submit(copy, 0);
	return true;
}

/* A copy under way. `record.lost` tells whether bytes are missing before `address`. */
struct copy {
	struct record record;
	__u64 address;
	__u64 left;
};

STEP copy_piece(struct copy *copy)
{
	if (!copy || !copy->left || !has_room(&copy->record))
		return DONE;

	struct record *record = &copy->record;
	__u64 size = copy->left < PIECE_SIZE ? copy->left : PIECE_SIZE;

	if (!(size <= 256    ? put_piece(record, copy->address, size, 256)
	      : size <= 2048 ? put_piece(record, copy->address, size, 2048)
			     : put_piece(record, copy->address, size, PIECE_SIZE)))
		return DONE;
	record->lost = false;
	copy->address += size;
	copy->left -= size;
	return MORE;
}

STEP copy_pieces(struct copy *copy)
{
	return REPEAT(48, copy_piece(copy));
}

/* Reports a loss at once, since no later chunk of the stream may come to carry the flag. */
STEP note_gap(struct copy *copy)
{
	if (!copy)
		return DONE;

	struct stream_key key = {copy->record.stream, copy->record.pid, copy->record.direction};
	__u8 present = true;

	copy->record.lost = true;
	if (!update_map(&gaps, &key, &present, BPF_NOEXIST))
		bpf_ringbuf_output(&plaintext, &copy->record, sizeof(copy->record), 0);
	return DONE;
}

/* Sends bytes of the current process. The two loops together can fill the ring. */
STEP copy_out(struct copy *copy, __u64 address, __u64 size)
{
	if (!copy || !size)
		return DONE;

	struct stream_key key = {copy->record.stream, copy->record.pid, copy->record.direction};
	bool after_gap = bpf_map_lookup_elem(&gaps, &key);

	copy->record.lost = after_gap;
	copy->address = address;
	copy->left = size;
	REPEAT(48, copy_pieces(copy));
	if (after_gap && copy->left < size)
		bpf_map_delete_elem(&gaps, &key);
	return copy->left ? note_gap(copy) : DONE;
}
