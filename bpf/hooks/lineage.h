/* SPDX-License-Identifier: GPL-2.0 */
/* Both backends: enrolment at exec, membership at fork and exit. */
#pragma once

#include "files/file.h"
#include "processes/exit_status.h"
#include "processes/members.h"
#include "processes/program.h"

#define CGROUP_DEPTH 32

static __always_inline bool is_in_scope(struct settings *config)
{
	if (!current_pid())
		return false;
	return !config->scope ||
	       REPEAT(CGROUP_DEPTH, bpf_get_current_ancestor_cgroup_id(turn) == config->scope);
}

/* Makes the new image the subject, and the script that named it, if any, the target. */
STEP locate_image(__u32 id, __u64 script_name)
{
	NEED_SCRATCH;
	struct task_struct *task = (struct task_struct *)s->op.task;

	s->op.object[SUBJECT] = (struct object){.location = LOCATION(task, mm, exe_file, f_path)};
	s->op.object[TARGET] = (struct object){};
	if (script_name)
		set_invoked(s, bpf_probe_read_kernel_str(INVOKED(s), (void *)script_name));
	return locate(id, SUBJECT);
}

/* Makes a `#!` script the subject: the file itself if a hook saw the exec begin, or else its name as written.
 */
STEP locate_script(__u32 id, __u64 name)
{
	NEED_SCRATCH;
	struct task_struct *task = (struct task_struct *)s->op.task;
	long size = bpf_probe_read_kernel_str(&s->text[AREA_CHUNK], PATH_LIMIT, (void *)name);

	set_invoked(s, bpf_probe_read_kernel_str(INVOKED(s), (void *)name));
	if (s->op.member.requested.dentry) {
		s->op.object[SUBJECT] = (struct object){.location = s->op.member.requested};
		return locate(id, SUBJECT);
	}
	s->op.object[SUBJECT] = (struct object){.location = LOCATION(task, fs, pwd), .exists = true};
	return build_path(id, SUBJECT, size > 0 ? size - 1 : 0);
}

/* If a session planted the program, makes the case that session's and returns true. */
STEP blame_planter(__u32 id, __u64 script_name)
{
	NEED_SCRATCH;
	struct member *planter;
	__u64 key;

	if (script_name)
		locate_script(id, script_name);
	else
		locate_image(id, 0);
	key = path_hash(id, s, SUBJECT);
	if (!(planter = bpf_map_lookup_elem(&planted, &key)))
		return false;
	s->op.member = *planter;
	s->op.object[TARGET].at = s->op.object[TARGET].end = 0;
	s->op.stage = STAGE_OBSERVE;

	NEED_SESSION;

	if (session->serial != planter->serial)
		s->op.member.slot = SPARE_SLOT;
	load_session(id);
	s->op.result = 0;
	return true;
}

static __always_inline void report_planted(__u64 script_name)
{
	struct member *member = current_member();
	__u32 id;
	struct scratch *s = open_bare(&id, current_task());

	if (!s)
		return;
	if (member)
		s->op.member.requested = member->requested;
	if (blame_planter(id, script_name))
		judge_plain(id, ACTION_PERSIST_EXEC);
	close_case(s);
}

/* Starts a session if the new image is an agent. That one exec is reported, and no rule is asked. */
STEP enrol(__u32 id, __u64 script_name)
{
	NEED_SCRATCH;
	struct member *member;
	__u32 guard;

	locate_image(id, script_name);
	identify(id);
	if (!s->op.program.resembles)
		return DONE;
#pragma unroll
	for (int agent = 0; agent < AGENT_SLOTS; agent++)
		if (s->op.program.resembles >> agent & 1)
			s->op.member.agent = agent;
	s->op.member.flags = MEMBER_LAUNCHER;
	become(id, script_name != 0);
	s->op.object[TARGET].at = s->op.object[TARGET].end = 0;
	s->op.stage = STAGE_AFTER;
	guard = begin_session(id, 0);
	next_operation(id);
	locate_image(id, 0);
	use_own_arguments(s, 0);
	match_exec(id, s);
	remember_exec(id);
	if ((member = entry(&members, s->op.pid)))
		*member = s->op.member;
	s->op.verdict.action = ACTION_EXEC;
	s->op.verdict.guard = guard;
	conclude(id);
	return DONE;
}

static __always_inline void rejudge_exec(__u32 id, struct scratch *s, const char *name, __u64 script_name)
{
	if (script_name) {
		locate_script(id, script_name);
		use_script_arguments(id);
		judge_exec(id);
		if (s->op.result)
			return;
		next_operation(id);
	}
	locate_image(id, script_name ? 0 : (__u64)name);
	use_own_arguments(s, 0);
	judge_exec(id);
}

STEP has_secret_input(__u32 id)
{
	NEED_SCRATCH;
	struct file *input = file_of((struct task_struct *)s->op.task, 0);
	struct alias_key key = stream_key_of(input, s->op.member.serial);

	if (!bpf_map_lookup_elem(&file_marks, &key))
		return false;
	next_operation(id);
	s->op.facts |= FACT_CHILD;
	s->op.object[SUBJECT] = (struct object){LOCATION(input, f_path)};
	locate(id, SUBJECT);
	learn_content(id);
	return (s->op.number & CONTENT_MASK) == CONTENT_SECRET;
}

/* What may go ahead was reported when the shell opened it. */
STEP conclude_input(__u32 id)
{
	NEED_SCRATCH;

	if (s->op.verdict.effect < EFFECT_BLOCK)
		return DONE;
	rule_on(id);
	/* It dies before its first instruction. */
	if (s->op.result & RESULT_KILL)
		s->op.outcome = OUTCOME_KILLED;
	return report(id);
}

/* A program that starts with a secret file for its input, as in `curl -d @- <.env`, is judged as its reader.
 */
static __always_inline void judge_input(__u32 id, struct scratch *s)
{
	if (s->op.result || !(s->op.member.flags & MEMBER_CHILD) || !has_secret_input(id))
		return;
	decide_file(id, ACTION_READ);
	conclude_input(id);
}

static __always_inline int follow_exec(struct linux_binprm *bprm, __u32 old_tid)
{
	struct task_struct *task = current_task();
	struct member *member = current_member();
	struct settings *config = entry(&settings, 0);
	struct counters *count = entry(&counters, 0);
	const char *name = READ(bprm, filename);
	__u64 script_name = name != READ(bprm, interp) ? (__u64)name : 0;
	__u32 id;
	struct scratch *s;

	if (!config || !count || (!member && !is_in_scope(config)))
		return 0;
	/* While one daemon takes over from another, two copies of this program see each exec. */
	if (member && member->exec_id == READ(task, self_exec_id))
		return 0;
	if (count->planted)
		report_planted(script_name);
	if (!member) {
		if (config->detect && (s = open_bare(&id, task))) {
			enrol(id, script_name);
			carry_out(close_case(s));
		}
		return 0;
	}
	/* An exec from a thread takes over the leader's id. */
	remove_thread(old_tid);
	add_thread(task);
	if (!(s = open_case(&id, task, member, STAGE_AFTER))) {
		member->flags = MEMBER_CHILD | MEMBER_DIRTY | (member->flags & ~(MEMBER_PROJECT - 1));
		carry_out(overloaded() ? RESULT_KILL : 0);
		return 0;
	}
	rejudge_exec(id, s, name, script_name);
	locate_image(id, script_name);
	identify(id);
	become(id, script_name != 0);
	bool was_agent = is_agent(member);

	*member = s->op.member;
	if (was_agent)
		note_agent_streams();
	/* In this order, so that the daemon cannot resume it before it has stopped. */
	if (s->op.member.flags & MEMBER_COPY && !s->op.result && !bpf_send_signal(SIGSTOP))
		send_event(id, EVENT_COPY, URGENCY_STATE);
	judge_input(id, s);
	carry_out_at_return(close_case(s));
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *ctx)
{
	return follow_exec((struct linux_binprm *)ctx[2], ctx[1]);
}

/* Stops a session whose new task is one too many. The child, which no signal can reach yet, dies at its next
 * hook. */
STEP stop_for_limit(__u32 id)
{
	NEED_SCRATCH;
	NEED_SESSION;

	s->op.stage = STAGE_OBSERVE;
	s->op.form = FORM_NUMBER;
	s->op.number = session->processes;
	s->op.verdict.effect = EFFECT_KILL;
	s->op.verdict.guard = GUARD_PROCESS_LIMIT;
	s->op.verdict.action = ACTION_EXEC;
	conclude(id);
	return DONE;
}

static __always_inline int follow_new_task(struct task_struct *child, bool is_thread)
{
	struct member *parent = current_member(), *member;
	struct settings *config = entry(&settings, 0);
	__u32 id, pid = pid_of(child);
	bool overflows;
	struct scratch *s;

	if (!parent || !config)
		return 0;
	/* With LSM hooks the fork was let through under the limit, or racing others to it. */
	overflows = add_thread(child) || (!is_thread && is_full(parent, config->fallback ? 0 : 1024));
	if (is_thread ? !overflows : !add_member(pid, parent) && !overflows)
		return 0;
	if (!is_thread && (member = entry(&members, pid)))
		__builtin_memset(member->ran, 0, sizeof(member->ran));
	if (!(s = open_case(&id, child, parent, STAGE_OBSERVE)))
		return 0;
	if (!is_thread)
		send_event(id, EVENT_FORK, URGENCY_BULK);
	if (overflows && !s->op.result)
		stop_for_limit(id);
	carry_out(close_case(s));
	return 0;
}

SEC("tp_btf/task_newtask")
int on_new_task(__u64 *ctx)
{
	return follow_new_task((struct task_struct *)ctx[0], ctx[1] & CLONE_THREAD);
}

static __always_inline int follow_exit(void)
{
	struct task_struct *task = current_task();
	__u32 id, pid = current_pid();
	struct member *member = current_member();
	struct session *session;
	struct scratch *s;

	if (member)
		remove_thread(READ(task, pid));
	if (READ(task, signal, live.counter))
		return 0;
	bpf_map_delete_elem(&guarded, &pid);
	if (!member || !(session = entry(&sessions, member->slot)))
		return 0;
	s = open_case(&id, task, member, STAGE_OBSERVE);
	if (!remove_member(pid)) {
		if (s)
			close_case(s);
		return 0;
	}
	if (s) {
		s->op.result = 0;
		s->op.value = READ(task, signal, group_exit_code) ?: READ(task, exit_code);
		s->op.object[SUBJECT].location = s->op.member.executable;
		build_path(id, SUBJECT, 0);
		judge_exit(id);
	}
	if (__sync_fetch_and_add(&session->processes, -1) == 1) {
		if (s)
			send_event(id, EVENT_END, URGENCY_STATE);
		free_session_slot(session);
	}
	if (s)
		close_case(s);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *ctx)
{
	return follow_exit();
}
