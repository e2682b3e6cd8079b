/* SPDX-License-Identifier: GPL-2.0 */
/*
 * fallback: while a person attends a session, the gate holds a call that an Ask rule has refused. Holding
 * allows nothing: the call is either refused in the end, or judged again from the start.
 */
#pragma once

#include "decision/pending_reason.h"
#include "shared/held_call.h"
#include "shared/question.h"

/* How long a call waits for the daemon to take notice of it. */
#define UNNOTICED_NS (10 * SECOND_NS)

/* Written by the daemon: until when each session (by serial) is attended, and the orders, by process. */
MAP(attended, LRU_HASH, __u32, __u64, 2 * SESSION_SLOTS);
MAP(hold_orders, LRU_HASH, __u32, struct hold_order, 4096);

static __always_inline bool is_attended(__u32 serial)
{
	__u64 *until_ns = entry(&attended, serial);

	return until_ns && bpf_ktime_get_ns() < *until_ns;
}

STEP is_worth_holding(__u32 id)
{
	NEED_SCRATCH;

	return s->op.result == RESULT_REFUSE && s->op.verdict.effect == EFFECT_ASK &&
	       !(s->op.flags & FLAG_INEXACT) && is_attended(s->op.member.serial);
}

static __always_inline enum answer answer_held(__u32 pid, __u32 serial, __u64 since_ns)
{
	struct hold_order *order = entry(&hold_orders, pid);
	bool noticed = order && order->given_ns >= since_ns;

	if (noticed && order->state == HOLD_RETRY) {
		/* Or the command would later be told of a refusal that it never met. */
		bpf_map_delete_elem(&pending_reasons, &pid);
		return ANSWER_ALLOW;
	}
	if (noticed ? order->state == HOLD_REFUSE : bpf_ktime_get_ns() - since_ns > UNNOTICED_NS)
		return ANSWER_REFUSE;
	return is_attended(serial) ? ANSWER_HOLD : ANSWER_REFUSE;
}
