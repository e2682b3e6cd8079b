/* SPDX-License-Identifier: GPL-2.0 */
/* What the daemon tells the kernel of a session's secrets. See docs/internals/secrets.md. */
#pragma once

#include "shared/state.h"

enum secret_limit {
	FILTER_ORDER = 19,
	FILTER_BYTES = 1 << (FILTER_ORDER - 3),
	/* A value is known by one run of its bytes, its "window": 8, 12, 16 or 24 of them. */
	LONGEST_WINDOW = 24,
	/* The filter holds the last few runs of this many bytes in each window. */
	GRAM_SIZE = 5,
	MULTIPLIER_HIGH = 0x1e3779b9,
	MULTIPLIER_LOW = 0x7f4a7c15,
};

/* One session's. A set bit says that the text may be part of a window. Many bits are set at random. */
struct value_filter {
	__u64 key[2];
	/* Every gram that begins at a multiple of this is looked up: 4 or 8. */
	__u32 stride;
	/* Bit n is set if some window has n bytes. */
	__u32 sizes;
	__u8 bits[FILTER_BYTES];
};

/* The SipHash of a window under the filter's key, and a session's serial. */
struct value_key {
	__u64 fingerprint;
	__u64 serial;
};

/* The rule that says what happens when the value is on its way to the agent. */
struct watched_value {
	__u32 generation;
	__u16 rule;
	__u16 effect;
};

/* What a file holds. An open keeps this in its `number`, with the bits below. */
enum content {
	CONTENT_UNKNOWN,
	CONTENT_SECRET,
	CONTENT_PUBLIC,
	CONTENT_COUNT
};

enum content_bit {
	CONTENT_MASK = 3,
	/* The daemon has yet to read the file as it is now. */
	CONTENT_UNREAD = 4,
	/* It has a `struct file_mark`. */
	CONTENT_MARKED = 8,
	/* The multiple of this is the number of the text that lists the file's keys. */
	CONTENT_KEYS = 1 << 16,
};

/* For each content, the rules that ask for another. */
struct content_rules {
	struct set barred[CONTENT_COUNT];
};

/* By `struct alias_key`. The daemon writes these, except that the kernel marks copies. */
struct file_mark {
	/* What `stamp_of` gave before the file was read. For a copy: the size of its original. */
	__u64 stamp;
	__u16 keys;
	__u8 content;
	__u8 is_copy;
};

/* The context of `stamp_file`. */
struct stamping {
	struct file_key file;
	__u64 stamp;
	__u32 fd;
};

/* What became of a watched value. */
enum fate {
	FATE_REFUSED,
	/* The agent has it, and its link is held. */
	FATE_HELD,
	FATE_PASSED
};

/* The payload of a RECORD_EXPOSURE. */
struct exposure {
	__u64 fingerprint;
	__u32 fate;
	char comm[16];
};
