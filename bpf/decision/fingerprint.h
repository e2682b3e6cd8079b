/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names one exact operation: the SipHash-2-4 of what its event shows, under a secret key. Unlike `hash_of`,
 * it gives a session that knows one text no way to make another with the same result.
 * src/kernel-maps/fingerprint.ts computes the same.
 */
#pragma once

#include "core/text.h"

static __always_inline __u64 rotated(__u64 word, int bits)
{
	return word << bits | word >> (64 - bits);
}

static __always_inline void sip_round(__u64 *v)
{
	v[0] += v[1];
	v[1] = rotated(v[1], 13) ^ v[0];
	v[0] = rotated(v[0], 32);
	v[2] += v[3];
	v[3] = rotated(v[3], 16) ^ v[2];
	v[0] += v[3];
	v[3] = rotated(v[3], 21) ^ v[0];
	v[2] += v[1];
	v[1] = rotated(v[1], 17) ^ v[2];
	v[2] = rotated(v[2], 32);
}

STEP absorb(__u32 id, __u64 word)
{
	NEED_SCRATCH;
	__u64 *v = s->op.authority.sip;

	v[3] ^= word;
	sip_round(v);
	sip_round(v);
	v[0] ^= word;
	s->op.authority.absorbed += 8;
	return MORE;
}

/* Takes up to 32 words of the text that `hash` spans. The last is padded with zeros. */
STEP absorb_words(__u32 id)
{
	NEED_SCRATCH;

#pragma nounroll
	for (int i = 0; i < 32; i++) {
		__u32 left = s->op.hash.end - s->op.hash.at;
		__u64 word = *(__u64 *)text_at(s, s->op.hash.at);

		if (left <= 8) {
			absorb(id, left < 8 ? word & ((1ULL << (8 * left)) - 1) : word);
			return DONE;
		}
		absorb(id, word);
		s->op.hash.at += 8;
	}
	return MORE;
}

STEP absorb_text(__u32 id, __u32 at, __u32 end)
{
	NEED_SCRATCH;

	absorb(id, end - at);
	s->op.hash.at = at;
	s->op.hash.end = end;
	return REPEAT((LIST_LIMIT + 1) / 256, absorb_words(id));
}

/* Where the base name of argv[0] begins in the list. The kernel rewrites the rest of it for a script. */
STEP skip_directories(__u32 id)
{
	NEED_SCRATCH;
	long size = bpf_probe_read_kernel_str(&s->text[AREA_CHUNK], PATH_LIMIT, &s->text[AREA_LIST]);

	return size > 0 && s->op.list_size ? base_name(id, AREA_LIST, AREA_LIST + size - 1) : AREA_LIST;
}

STEP take_fingerprint(__u32 id)
{
	NEED_SCRATCH;
	NEED(secret, key, grant_secret, 0);
	__u64 *v = s->op.authority.sip, action = s->op.verdict.action;
	/* The order of the event: see `record_move`. */
	__u32 first = s->op.authority.moves && action == ACTION_WRITE ? TARGET : SUBJECT;

	v[0] = key->word[0] ^ 0x736f6d6570736575ULL;
	v[1] = key->word[1] ^ 0x646f72616e646f6dULL;
	v[2] = key->word[0] ^ 0x6c7967656e657261ULL;
	v[3] = key->word[1] ^ 0x7465646279746573ULL;
	s->op.authority.absorbed = 0;
	absorb(id, action | s->op.form << 8 | (s->op.flags & FLAG_RENAMES) << 16 |
			   (__u64)s->op.destination.port << 32);
	absorb_text(id, object_of(s, first)->at, object_of(s, first)->end);
	absorb_text(id, object_of(s, !first)->at, object_of(s, !first)->end);
	if (action == ACTION_EXEC)
		absorb_text(id, skip_directories(id), AREA_LIST + s->op.list_size);
	absorb(id, (__u64)s->op.authority.absorbed << 56);
	v[2] ^= 0xff;
	/* A word of zeros is two rounds and nothing else. */
	absorb(id, 0);
	absorb(id, 0);
	s->op.authority.fingerprint = v[0] ^ v[1] ^ v[2] ^ v[3];
	return DONE;
}
