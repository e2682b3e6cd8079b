/* SPDX-License-Identifier: GPL-2.0 */
/* Hashing and splitting text in the scratch slot. */
#pragma once

#include "core/maps.h"

STEP hash_words(__u32 id)
{
	NEED_SCRATCH;

#pragma nounroll
	for (int i = 0; i < 16; i++) {
		__u32 left = s->op.hash.end - s->op.hash.at;
		__u64 word = *(__u64 *)text_at(s, s->op.hash.at);

		if (left < 8)
			word &= (1ULL << (8 * left)) - 1;
		word = (s->op.hash.value ^ word) * 0x9e3779b97f4a7c15ULL;
		word = (word ^ (word >> 32)) * (s->op.seed | 1);
		s->op.hash.value = word ^ (word >> 29);
		if (left <= 8)
			return DONE;
		s->op.hash.at += 8;
	}
	return MORE;
}

STEP hash_text(__u32 id, __u32 at, __u32 end)
{
	NEED_SCRATCH;

	s->op.hash.value = s->op.seed + (end - at);
	s->op.hash.at = at;
	s->op.hash.end = end;
	return REPEAT(PATH_LIMIT / 128 + 1, hash_words(id));
}

/*
 * src/kernel-maps/hash.ts computes the same. The secret seed is a factor in every round: with a fixed factor
 * alone, the next word could cancel a change to a word's top bit under any seed.
 */
static __always_inline __u64 hash_of(__u32 id, struct scratch *s, __u32 at, __u32 end)
{
	hash_text(id, at, end);
	return s->op.hash.value;
}

static __always_inline __u64 path_hash(__u32 id, struct scratch *s, __u32 side)
{
	return hash_of(id, s, object_of(s, side)->at, object_of(s, side)->end);
}

/* Whether the text before `end` ends with a literal of up to seven characters. */
#define ENDS_WITH(s, end, literal)                                                                           \
	({                                                                                                   \
		union {                                                                                      \
			char text[8];                                                                        \
			__u64 word;                                                                          \
		} known = {literal};                                                                         \
		__u32 size = sizeof(literal) - 1;                                                            \
		(*(__u64 *)text_at(s, (end)-size) & ((1ULL << 8 * size) - 1)) == known.word;                 \
	})

STEP starts_component(__u32 id, __u32 at, __u32 position)
{
	NEED_SCRATCH;

	return position <= at || byte_at(s, position - 1) == '/';
}

/* Where the last component of a path begins. */
STEP base_name(__u32 id, __u32 at, __u32 end)
{
#pragma nounroll
	for (__u32 back = 0; back < 256; back++)
		if (starts_component(id, at, end - back))
			return end - back;
	return end;
}
