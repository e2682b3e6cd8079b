/* SPDX-License-Identifier: GPL-2.0 */
/* Noting a refusal, so that the command can be told why as its system call returns: see hooks/reasons.h. */
#pragma once

#include "shared/reason.h"
#include "core/report.h"
#include "secrets/maps.h"

#define PIPEFS_MAGIC 0x50495045
#define PF_FORKNOEXEC 0x40
#define STDERR 2

struct pending_reason {
	struct reason_key reason;
	__u64 noted_ns;
	__u32 serial;
	__u32 pending;
};

/* By process. */
MAP(pending_reasons, LRU_HASH, __u32, struct pending_reason, 4096);
/* Written by the daemon: each rule's reason, and the sessions (by serial) with nobody to approve an Ask. */
MAP(reasons, HASH, struct reason_key, struct reason_text, 3 * RULE_SLOTS);
MAP(unattended, LRU_HASH, __u32, __u8, 2 * SESSION_SLOTS);
RING(refusals, REFUSAL_RING_SIZE);

static __always_inline bool is_command(const struct member *member)
{
	return member && (member->flags & (MEMBER_CHILD | MEMBER_NESTED)) == MEMBER_CHILD;
}

/* Hands the reason to the parent, which gets it once it has waited for this process. Returns false if the
 * parent is an agent. */
static __always_inline bool leave_to_parent(struct task_struct *task, const struct pending_reason *note)
{
	__u32 parent = pid_of(READ(task, real_parent));

	return is_command(entry(&members, parent)) && !update_map(&pending_reasons, &parent, note, BPF_ANY);
}

/* A process gets one rule's reason at most once a second, so that a search through refused files is not
 * slowed. */
static __always_inline void keep_reason(__u32 pid, const struct pending_reason *note)
{
	struct pending_reason *last = entry(&pending_reasons, pid);

	if (!last || last->serial != note->serial || last->reason.rule != note->reason.rule ||
	    note->noted_ns - last->noted_ns >= SECOND_NS)
		update_map(&pending_reasons, &pid, note, BPF_ANY);
}

STEP note_refusal(__u32 id)
{
	NEED_SCRATCH;
	struct task_struct *task = (struct task_struct *)s->op.task;
	struct event *event = &s->event;
	__u32 pid = s->op.pid;
	struct pending_reason note = {{}, s->op.now_ns, s->op.member.serial, true};
	/* The agent has forked, and the child's first exec was refused. */
	bool spawning = event->action == ACTION_EXEC && READ(task, flags) & PF_FORKNOEXEC;

	if (!task || !(is_command(&s->op.member) || spawning || s->op.result & RESULT_KILL))
		return DONE;
	note.reason.generation = event->generation;
	note.reason.rule = event->rule == NO_RULE ? RULE_SLOTS + event->guard : event->rule;
	note.reason.asks = event->effect == EFFECT_ASK && !(event->flags & FLAG_INEXACT) &&
			   !entry(&unattended, note.serial);
	if (event->action == ACTION_READ)
		note.reason.asks |= event->number / CONTENT_KEYS << 1;
	if (!(s->op.result & RESULT_KILL && leave_to_parent(task, &note)))
		keep_reason(pid, &note);
	return DONE;
}
