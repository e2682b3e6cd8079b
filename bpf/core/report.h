/* SPDX-License-Identifier: GPL-2.0 */
/* Sending events. A lost one still takes a sequence number, and is counted. */
#pragma once

#include "core/maps.h"

#define SECOND_NS 1000000000ULL
/* Bytes of verdicts that one session may put on the urgent ring in a second. The rest use the bulk ring. */
#define URGENT_BUDGET (128 << 10)

enum urgency {
	URGENCY_BULK,
	URGENCY_VERDICT,
	URGENCY_STATE
};

static __always_inline __u32 number_at(struct pid *pid, __u64 level)
{
	struct upid *upid = upid_at(pid, level);

	return READ(upid, nr);
}

#define DESCRIBE(event, task, FIELD)                                                                         \
	do {                                                                                                 \
		(event)->tid = FIELD(task, pid);                                                             \
		(event)->ppid = FIELD(FIELD(task, real_parent), tgid);                                       \
		(event)->uid = FIELD(FIELD(task, cred), uid.val);                                            \
		(event)->gid = FIELD(FIELD(task, cred), gid.val);                                            \
		(event)->mnt_ns = FIELD(FIELD(FIELD(task, nsproxy), mnt_ns), ns.inum);                       \
		(event)->cgroup_id = FIELD(FIELD(FIELD(FIELD(task, cgroups), dfl_cgrp), kn), id);            \
	} while (0)

#define LOAD(pointer, field) ((pointer)->field)

STEP describe_task(__u32 id)
{
	NEED_SCRATCH;
	struct task_struct *task = (struct task_struct *)s->op.task;
	struct pid *pid = READ(task, thread_pid);
	struct event *event = &s->event;
	__u32 level = READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	/* The verifier knows the current task's type, so it can be read without a helper call for each field.
	 */
	if (task == current_task()) {
		struct task_struct *self = bpf_get_current_task_btf();

		DESCRIBE(event, self, LOAD);
	} else {
		DESCRIBE(event, task, READ);
	}
	if (nested_in) {
		event->tid = tid_of(task);
		event->ppid = pid_of(READ(task, real_parent));
	}
	event->local_pid = event->pid = s->op.pid;
	event->local_tid = event->tid;
	event->local_ppid = event->ppid;
	if (level) {
		struct pid *above = READ(task, real_parent, group_leader, thread_pid);

		event->local_tid = READ(upid, nr);
		event->local_pid = number_at(READ(task, group_leader, thread_pid), level);
		event->local_ppid = READ(above, level) == level ? number_at(above, level) : 0;
	}
	event->pid_ns = READ(upid, ns, ns.inum);
	bpf_core_read(event->comm, sizeof(event->comm), &task->comm);
	return DONE;
}

/* A budget is not renewed while the ring is backed up. So even with no daemon to read the ring, one session's
 * flood leaves room for the others. */
STEP within_budget(__u32 id, __u64 size)
{
	NEED_SCRATCH;
	NEED_SESSION;

	if ((__s64)(s->op.now_ns - session->budget_ns) > (__s64)SECOND_NS &&
	    bpf_ringbuf_query(&urgent, BPF_RB_AVAIL_DATA) < URGENT_BUDGET) {
		session->budget_ns = s->op.now_ns;
		session->budget_used = 0;
	}
	return __sync_fetch_and_add(&session->budget_used, size) < URGENT_BUDGET;
}

/* Appends text to the payload's first `used` bytes, and returns its size. */
static __always_inline __u32 add_payload(struct scratch *s, __u32 used, __u32 at, __u32 size)
{
	if (size)
		bpf_probe_read_kernel(&s->payload[MASKED(used, 2 * LIST_LIMIT + 1)], MASKED(size, LIST_LIMIT),
				      text_at(s, at));
	return size;
}

/* The session's count comes first, so that whoever sees the total grow finds out whose loss it was. */
STEP count_loss(__u32 serial, __u32 is_urgent)
{
	NEED_COUNTERS;
	__u64 key = 2 * (__u64)serial + is_urgent, none = 0;
	__u64 *own = bpf_map_lookup_elem(&lost, &key);

	if (!own) {
		update_map(&lost, &key, &none, BPF_NOEXIST);
		own = bpf_map_lookup_elem(&lost, &key);
	}
	if (own)
		__sync_fetch_and_add(own, 1);
	__sync_fetch_and_add(is_urgent ? &count->lost_urgent : &count->lost_bulk, 1);
	return DONE;
}

STEP send_event(__u32 id, __u32 type, __u32 urgency)
{
	NEED_SCRATCH;
	NEED_SETTINGS;
	NEED_COUNTERS;
	struct object *subject = &s->op.object[SUBJECT], *target = &s->op.object[TARGET];
	struct event *event = &s->event;
	__u64 size;

	describe_task(id);
	event->type = type;
	event->time_ns = s->op.now_ns;
	event->cpu = bpf_get_smp_processor_id();
	event->slot = s->op.member.slot;
	event->serial = s->op.member.serial;
	event->generation = config->generation[INDEX(s->generation_slot, GENERATION_SLOTS)];
	event->value = s->op.value;
	event->number = s->op.number;
	event->form = s->op.form;
	event->flags = s->op.flags | (s->op.member.flags & MEMBER_DIRTY ? FLAG_UNTRUSTED : 0) |
		       (s->op.spare_taint ? FLAG_TAINT_SPARED : 0);
	event->tainted = s->op.tainted;
	event->outcome = s->op.outcome;
	event->action = s->op.verdict.action;
	event->effect = s->op.verdict.effect;
	event->rule = s->op.verdict.rule;
	event->shadow = s->op.verdict.shadow;
	event->guard = s->op.verdict.guard;
	event->facts = s->op.verdict.facts;
	size = event->resource_size = add_payload(s, 0, subject->at, subject->end - subject->at);
	size += event->other_size = add_payload(s, size, target->at, target->end - target->at);
	size += event->list_size = add_payload(s, size, AREA_LIST, s->op.list_size);
	size = INDEX(size, sizeof(s->payload)) + sizeof(*event);
	event->seq = __sync_fetch_and_add(&count->seq, 1) + 1;

	if (urgency == URGENCY_STATE || (urgency == URGENCY_VERDICT && within_budget(id, size)))
		if (!bpf_ringbuf_output(&urgent, event, size, 0))
			return DONE;
	/* The daemon polls this ring, so no operation pays for waking it. */
	if (bpf_ringbuf_output(&bulk, event, size, BPF_RB_NO_WAKEUP))
		count_loss(event->serial, urgency != URGENCY_BULK);
	return DONE;
}

/* Reports an operation with no scratch slot to describe it in: one that was refused unjudged, or one that
 * happened though it was refused. */
STEP send_overload(__u32 slot, __u32 serial, __u32 pid, __u32 action, __u32 outcome)
{
	NEED_COUNTERS;
	__u64 seq = __sync_fetch_and_add(&count->seq, 1) + 1;
	struct event *event = outcome == OUTCOME_HAPPENED ? bpf_ringbuf_reserve(&urgent, sizeof(*event), 0)
							  : bpf_ringbuf_reserve(&bulk, sizeof(*event), 0);

	if (!event) {
		count_loss(serial, true);
		return DONE;
	}
	__builtin_memset(event, 0, sizeof(*event));
	event->seq = seq;
	event->time_ns = bpf_ktime_get_ns();
	event->slot = slot;
	event->serial = serial;
	event->pid = pid;
	/* On Linux 6.1 a packet's program may not call `current_pid`. */
	event->tid = pid == pid_of(current_task()) ? tid_of(current_task()) : 0;
	event->action = action;
	event->rule = event->shadow = NO_RULE;
	event->effect = EFFECT_BLOCK;
	event->guard = GUARD_OVERLOAD;
	event->outcome = outcome;
	bpf_ringbuf_submit(event, outcome == OUTCOME_HAPPENED ? 0 : BPF_RB_NO_WAKEUP);
	return DONE;
}
