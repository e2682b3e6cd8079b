/* SPDX-License-Identifier: GPL-2.0 */
/* Sessions and their members: beginning, joining and leaving. */
#pragma once

#include "decision/case.h"

STEP try_session_slot(__u32 slot, __u32 serial)
{
	struct session *session = entry(&sessions, slot);

	return session && !session->serial && !__sync_val_compare_and_swap(&session->serial, 0, serial);
}

/* Returns the slot taken, or SPARE_SLOT. */
STEP take_session_slot(__u32 serial)
{
	struct settings *config = entry(&settings, 0);
	struct counters *count = entry(&counters, 0);

	if (!config || !count)
		return SPARE_SLOT;
	if (__sync_fetch_and_add(&count->sessions, 1) < config->max_sessions)
#pragma nounroll
		for (__u32 i = 0; i < SESSION_SLOTS; i++)
			if (try_session_slot((serial + i) % SESSION_SLOTS, serial))
				return (serial + i) % SESSION_SLOTS;
	__sync_fetch_and_add(&count->sessions, -1);
	return SPARE_SLOT;
}

static __always_inline void free_session_slot(struct session *session)
{
	struct counters *count = entry(&counters, 0);

	session->serial = 0;
	if (count)
		__sync_fetch_and_add(&count->sessions, -1);
}

/*
 * After a thread's exec, the kernel tells its former id only as the first PID namespace numbered it. So a
 * nested daemon's `threads` has a second entry for each thread: under that number with this bit set, the id.
 */
#define OUTERMOST_ID (1U << 31)

static __always_inline long add_thread(struct task_struct *task)
{
	__u32 tid = tid_of(task);
	__u64 value = tid;

	if (nested_in) {
		__u32 outermost = READ(task, pid) | OUTERMOST_ID;

		update_map(&threads, &outermost, &value, BPF_ANY);
	}
	value = (__u64)task;
	return update_map(&threads, &tid, &value, BPF_ANY);
}

/* Takes the thread's id in the kernel's first PID namespace. */
static __always_inline void remove_thread(__u32 outermost)
{
	__u32 tid = outermost;

	if (nested_in) {
		outermost |= OUTERMOST_ID;

		__u64 *known = entry(&threads, outermost);

		tid = known ? *known : 0;
		bpf_map_delete_elem(&threads, &outermost);
	}
	bpf_map_delete_elem(&threads, &tid);
}

static __always_inline bool is_full(struct member *member, __u32 slack)
{
	struct settings *config = entry(&settings, 0);
	struct counters *count = entry(&counters, 0);
	struct session *session = entry(&sessions, member->slot);

	return config && count && session &&
	       (session->processes >= config->max_processes + slack ||
		count->processes >= PROCESSES_IN_ALL + slack);
}

/* Returns false if the process is a member already, or the map is full. */
static __always_inline bool add_member(__u32 pid, struct member *member)
{
	struct counters *count = entry(&counters, 0);
	struct session *session = entry(&sessions, member->slot);

	if (!count || !session || update_map(&members, &pid, member, BPF_NOEXIST))
		return false;
	__sync_fetch_and_add(&session->processes, 1);
	__sync_fetch_and_add(&count->processes, 1);
	return true;
}

#define VARIABLES_SEARCHED 512

/* Takes the next variable of the environment. If that is HOME, makes it the session's home. */
STEP take_variable(__u32 id)
{
	NEED_SCRATCH;
	NEED_SESSION;
	const char *text = &s->text[AREA_CHUNK];
	__u32 at = AREA_CHUNK + sizeof("HOME=") - 1;

	if (s->op.args.next >= s->op.args.limit)
		return DONE;
	long size = read_user_text(&s->text[AREA_CHUNK], PATH_LIMIT, (void *)s->op.args.next);

	if (size < 1)
		return DONE;
	s->op.args.next += size - (size == PATH_LIMIT);
	if (size < sizeof("HOME=/x") || text[0] != 'H' || text[1] != 'O' || text[2] != 'M' ||
	    text[3] != 'E' || text[4] != '=')
		return MORE;
	__u32 end = AREA_CHUNK + size - 1;

	end -= byte_at(s, end - 1) == '/';
	session->root[ROOT_HOME] = (struct root){hash_of(id, s, at, end), end - at, ROOT_HOME};
	return DONE;
}

/* The host's accounts say nothing of a container's, where every engine sets HOME. */
STEP guess_home(__u32 id)
{
	NEED_SCRATCH;
	NEED_SESSION;
	NEED_SETTINGS;
	struct task_struct *task = (struct task_struct *)s->op.task;
	struct root *home = entry(&accounts, session->identity.uid);

	if (home)
		session->root[ROOT_HOME] = *home;
	else
		session->root[ROOT_HOME] = (struct root){};
	if (task != current_task() || (__u64)READ(task, fs, root.dentry) == config->root_dentry)
		return DONE;
	s->op.args.next = READ(task, mm, env_start);
	s->op.args.limit = READ(task, mm, env_end);
	return REPEAT(VARIABLES_SEARCHED, take_variable(id));
}

/* The workspace is the subject, unless that is the home or `/`. */
STEP guess_workspace(__u32 id)
{
	NEED_SCRATCH;
	NEED_SESSION;
	struct root *home = &session->root[ROOT_HOME], *workspace = &session->root[ROOT_WORKSPACE];
	struct object *start = &s->op.object[SUBJECT];

	workspace->kind = ROOT_WORKSPACE;
	workspace->hash = path_hash(id, s, SUBJECT);
	workspace->length = start->end - start->at;
	if (workspace->length == 1 || home->hash == workspace->hash)
		workspace->length = 0;
	return DONE;
}

/* Begins a session with the case's task and `member` as its first process. Returns the guard that forbids it.
 */
STEP begin_session(__u32 id, __u32 taint)
{
	NEED_SCRATCH;
	NEED_SETTINGS;
	NEED_COUNTERS;
	struct task_struct *task = (struct task_struct *)s->op.task;
	struct member *member = &s->op.member;
	__u32 serial = __sync_fetch_and_add(&count->serial, 1) + 1;

	member->slot = count->processes < PROCESSES_IN_ALL ? take_session_slot(serial) : SPARE_SLOT;
	if (member->slot == SPARE_SLOT)
		return GUARD_SESSION_LIMIT;
	member->serial = serial;

	NEED_SESSION;
	struct identity *identity = &session->identity;
	struct birthplace *birthplace = entry(&birthplaces, member->slot);

	if (birthplace)
		*birthplace = (struct birthplace){serial, READ(task, nsproxy, mnt_ns, ns.inum)};
	identity->started_ms = config->boot_ms + bpf_ktime_get_boot_ns() / 1000000;
	identity->cgroup_id = READ(task, cgroups, dfl_cgrp, kn, id);
	identity->random[0] = bpf_get_prandom_u32();
	identity->random[1] = bpf_get_prandom_u32();
	identity->random[2] = bpf_get_prandom_u32();
	identity->agent = member->agent;
	identity->root_pid = s->op.pid;
	identity->uid = READ(task, cred, uid.val);
	session->processes = session->killed = session->anchored_ns = session->budget_used = 0;
	session->taint = taint;
	session->secrets = taint != 0;
	session->mounts = s->op.mounts;
	session->network = (__u64)READ(task, nsproxy, net_ns);
	__builtin_memset(session->marker, 0, sizeof(session->marker));
	__builtin_memset(session->chart, 0, sizeof(session->chart));
	__builtin_memset(session->position, 0, sizeof(session->position));

	s->op.object[SUBJECT] = (struct object){.location = LOCATION(task, fs, pwd)};
	build_path(id, SUBJECT, 0);
	guess_home(id);
	guess_workspace(id);
	if (!add_member(s->op.pid, member)) {
		free_session_slot(session);
		member->serial = 0;
		member->slot = SPARE_SLOT;
		return GUARD_SESSION_LIMIT;
	}
	add_thread(task);
	s->op.tainted = taint;
	s->op.list_size = 0;
	list_add(s, identity, sizeof(*identity));
	send_event(id, EVENT_START, URGENCY_STATE);
	next_operation(id);
	load_session(id);
	return GUARD_NONE;
}

/* Takes the process out, and returns false if another of its threads just did. */
static __always_inline bool remove_member(__u32 pid)
{
	struct counters *count = entry(&counters, 0);

	if (!count || bpf_map_delete_elem(&members, &pid))
		return false;
	__sync_fetch_and_add(&count->processes, -1);
	return true;
}
