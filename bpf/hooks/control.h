/* SPDX-License-Identifier: GPL-2.0 */
/* Both backends: what the daemon asks the kernel to do to the kernel's own state. */
#pragma once

#include "secrets/content.h"
#include "processes/members.h"
#include "processes/program.h"
#include "files/provenance.h"

/* A descendant counts as the agent's own if it runs the same file as its parent, or one with the agent's
 * name. */
STEP inherit_role(__u32 id, __u64 parent_executable)
{
	NEED_SCRATCH;
	struct member *member = &s->op.member;
	struct object *file = &s->op.object[SUBJECT];

	file->location = member->executable;
	build_path(id, SUBJECT, 0);
	member->flags &= MEMBER_CHILD;
	if (member->executable.dentry != parent_executable &&
	    !(OWNS(value_of(id, START_SIGNATURE, file->at, file->end)) >> member->agent & 1))
		member->flags = MEMBER_CHILD;
	return DONE;
}

/* One pass enrols the requested process and its children. The daemon repeats it until none joins. */
SEC("iter/task")
int adopt(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct adoption *request = entry(&adoption, 0);
	struct member *member, *parent;
	struct scratch *s;
	__u32 id, pid;

	if (!task || !request || READ(task, flags) & PF_EXITING)
		return 0;
	pid = pid_of(task);
	if ((member = entry(&members, pid))) {
		if (member->serial == request->serial)
			add_thread(task);
		return 0;
	}
	parent = entry(&members, pid_of(READ(task, real_parent)));
	if (request->serial ? !parent || parent->serial != request->serial : pid != request->pid)
		return 0;
	if (!(s = open_bare(&id, task)))
		return 0;
	member = &s->op.member;
	if (request->serial && parent)
		*member = (struct member){parent->slot, parent->serial, parent->agent, parent->flags};
	else
		*member = (struct member){.agent = request->agent, .flags = request->flags};
	member->exec_id = READ(task, self_exec_id);
	member->executable = LOCATION(task, mm, exe_file, f_path);
	if (request->serial && parent) {
		inherit_role(id, parent->executable.dentry);
		if (add_member(pid, member) && !add_thread(task)) {
			request->joined++;
			send_event(id, EVENT_FORK, URGENCY_BULK);
		}
	} else {
		s->op.flags = FLAG_ADOPTED;
		request->guard = begin_session(id, request->taint);
		request->slot = member->slot;
		request->serial = member->serial;
		request->joined++;
	}
	close_case(s);
	return 0;
}

SEC("syscall")
int describe(struct description *ctx)
{
	struct file *file = file_of(current_task(), ctx->fd);

	ctx->file = key_of((__u64)READ(file, f_inode));
	ctx->location = LOCATION(file, f_path);
	return 0;
}

SEC("syscall")
int stamp_file(struct stamping *ctx)
{
	__u64 inode = (__u64)READ(file_of(current_task(), ctx->fd), f_inode);

	ctx->file = key_of(inode);
	ctx->stamp = stamp_of(inode);
	return 0;
}

static __always_inline struct session *session_in(struct session_note *note)
{
	struct session *session = entry(&sessions, note->key.slot);

	return session && session->serial == note->key.serial ? session : NULL;
}

SEC("syscall")
int untaint(struct session_note *ctx)
{
	struct session *session = session_in(ctx);

	if (session)
		session->secrets = session->taint = 0;
	return 0;
}

/* The member `value` runs a faithful copy of the agent, so that file no longer counts as a session's work. */
SEC("syscall")
int accept_copy(struct session_note *ctx)
{
	struct member *member = entry(&members, ctx->value);

	if (!member || member->serial != ctx->key.serial || !(member->flags & MEMBER_COPY))
		return 0;

	struct file_key key = key_of((__u64)READ((struct dentry *)member->executable.dentry, d_inode));

	bpf_map_delete_elem(&files, &key);
	member->flags &= MEMBER_LAUNCHED;
	return 0;
}

/* The user named `value` of the secrets that were read. The label goes only if there was no other. */
SEC("syscall")
int vouch(struct session_note *ctx)
{
	struct session *session = session_in(ctx);

	if (!session || session->secrets != ctx->value)
		return 0;
	__sync_fetch_and_and(&session->taint, ~FACT_USER_UNSEEN);
	if (*(volatile __u64 *)&session->secrets != ctx->value)
		__sync_fetch_and_or(&session->taint, FACT_USER_UNSEEN);
	return 0;
}

SEC("syscall")
int leave_marker(struct session_note *ctx)
{
	struct session *session = session_in(ctx);
	__u64 now_ns = bpf_ktime_get_ns();
	__u32 marker = ctx->value;

	if (session)
		session->marker[MASKED(marker, MARKER_SLOTS - 1)] = now_ns;
	return 0;
}
