/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An operation can be judged more than once, for example by the gate and again as the call returns. Each
 * judgement is a "look". Only the first uses up a grant or counts against a rate, so that of two racing
 * threads the loser is refused in time. It records a charge, which later looks at the same operation find.
 * The map of charges is pinned, and so keeps its name `tickets`.
 */
#pragma once

#include "core/report.h"

/* A resolver asks for A and AAAA records, and asks again if no answer comes. */
#define LOOKUP_NS (5 * SECOND_NS)

enum look {
	LOOK_PREVIEW,
	LOOK_MAIN,
	/* An interpreter opens the script whose exec has been judged. */
	LOOK_SCRIPT,
};

static __always_inline __u32 look_of(struct scratch *s)
{
	if (s->op.stage == STAGE_PREVIEW)
		return LOOK_PREVIEW;
	return s->op.flags & FLAG_RUNS_SCRIPT ? LOOK_SCRIPT : LOOK_MAIN;
}

/* Charges are kept by thread, with two exceptions: an exec changes the thread's id, and a DNS packet is known
 * only by its process. */
static __always_inline struct charge_key charge_key_of(struct scratch *s, __u64 account)
{
	__u32 action = s->op.verdict.action;
	bool by_process = action == ACTION_EXEC || action == ACTION_RESOLVE;

	return (struct charge_key){account, s->op.member.serial,
				   by_process ? s->op.pid : tid_of((struct task_struct *)s->op.task)};
}

/* Whether this is the interpreter of a script that this same case has already been charged for. */
STEP follows_script(__u32 id, __u64 account)
{
	NEED_SCRATCH;
	struct charge_key key = charge_key_of(s, account);
	struct charge *charge = bpf_map_lookup_elem(&tickets, &key);

	return charge && s->op.verdict.action == ACTION_EXEC && charge->issued_ns == s->op.now_ns;
}

STEP already_charged(__u32 id, __u64 account)
{
	NEED_SCRATCH;
	struct charge_key key = charge_key_of(s, account);
	struct charge *charge = bpf_map_lookup_elem(&tickets, &key);
	struct control *control = control_of(&s->op.member);
	__u32 look = look_of(s);

	if (!charge || charge->fingerprint != s->op.authority.fingerprint)
		return false;
	if (s->op.verdict.action == ACTION_RESOLVE)
		return s->op.now_ns - charge->issued_ns < LOOKUP_NS;
	/* A second preview is free only if a main look is sure to follow and remove the charge. Otherwise a
	 * repeated operation would never be counted. */
	if (look == LOOK_PREVIEW && charge->look == LOOK_PREVIEW)
		return s->op.verdict.action == ACTION_EXEC || (control && control->gated);
	return look > charge->look;
}

/* Records the charge if another look may follow, and otherwise removes it. */
STEP record_charge(__u32 id, __u64 account, __u32 held)
{
	NEED_SCRATCH;
	struct charge_key key = charge_key_of(s, account);
	struct charge charge = {s->op.authority.fingerprint, s->op.now_ns, look_of(s)};
	__u32 action = s->op.verdict.action;

	if (action == ACTION_CONNECT || action == ACTION_LISTEN || (action == ACTION_RESOLVE && held))
		return DONE;
	if (charge.look == LOOK_PREVIEW || action == ACTION_RESOLVE || action == ACTION_EXEC)
		update_map(&tickets, &key, &charge, BPF_ANY);
	else
		bpf_map_delete_elem(&tickets, &key);
	return DONE;
}
