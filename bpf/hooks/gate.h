/* SPDX-License-Identifier: GPL-2.0 */
/* fallback: the gate's questions, answered by the same decision code as the hooks. */
#pragma once

#include "files/move.h"
#include "hooks/held_calls.h"
#include "hooks/restart.h"
#include "network/network.h"
#include "processes/signals.h"
#include "shared/question.h"

static __always_inline void locate_place(__u32 id, struct scratch *s, __u32 side, __s32 fd, __u64 name)
{
	struct file *file = file_of(current_task(), fd);

	s->op.object[side].location = LOCATION(file, f_path);
	s->op.object[side].name = name;
	locate(id, side);
}

static __always_inline void answer_connect(__u32 id, struct scratch *s, __s32 fd, __u64 name)
{
	s->op.form = FORM_UNIX;
	if (fd < 0) {
		long size = read_user_text(s->text, 128, (void *)name);

		s->op.object[SUBJECT].end = size > 1 ? size - 1 : 1;
	} else {
		learn_file(id, SUBJECT);
	}
	judge_plain(id, ACTION_CONNECT);
}

static __always_inline void answer_trace(__u32 id, struct scratch *s, __u32 tid)
{
	__u64 *task = entry(&threads, tid);

	s->op.form = FORM_NUMBER;
	s->op.number = tid;
	if (!task || !is_in_session((struct task_struct *)*task, s->op.member.serial))
		trip_guard(id, entry(&guarded, tid) ? GUARD_SELF_PROTECTION : GUARD_OTHER_PROCESS,
			   ACTION_PTRACE);
}

static __always_inline void answer_signal(__u32 id, struct scratch *s, __s32 fd, __u32 signal)
{
	struct inode *folder = READ(file_of(current_task(), fd), f_inode);
	struct task_struct *target = owner_of(folder);

	if (fd < 0)
		judge_signal(id, s, -1, signal);
	else if (READ(target, signal) && leaves_session(&s->op.member, target, signal))
		judge_signal(id, s, pid_of(target), signal);
}

static __always_inline void answer_mount(__u32 id, struct scratch *s, bool overlay)
{
	struct task_struct *task = (struct task_struct *)s->op.task;

	NAME_RESOURCE(s, "mount");
	if (overlay || (__u64)READ(task, nsproxy, mnt_ns) == s->op.mounts)
		trip_guard(id, GUARD_MOUNT, ACTION_WRITE);
}

static __always_inline bool is_held_as(struct location location, __s32 fd)
{
	struct location held = LOCATION(file_of(current_task(), fd), f_path);

	return held.dentry && held.dentry == location.dentry && held.mount == location.mount;
}

/* See ASK_START. */
STEP compare_start(__u64 asker, __s32 directory, __s32 held_root, __s32 held_directory)
{
	struct task_struct *task = (struct task_struct *)asker;
	struct location root = LOCATION(task, fs, root);
	struct location start =
		directory == AT_FDCWD ? LOCATION(task, fs, pwd) : LOCATION(file_of(task, directory), f_path);

	if (!is_held_as(root, held_root))
		return 0;
	if (start.mount != root.mount ||
	    (READ((struct dentry *)start.dentry, d_inode, i_mode) & S_IFMT) != S_IFDIR)
		return SAME_ROOT;
	return SAME_ROOT | ON_ROOT_MOUNT | (is_held_as(start, held_directory) ? SAME_DIRECTORY : 0);
}

/* An allowed open, exec or signal is recorded when it has happened, on the file that it really reached. */
SEC("syscall")
int answer(struct question *ctx)
{
	__u64 *found = entry(&threads, ctx->tid);
	struct task_struct *task = (struct task_struct *)(found ? *found : 0);
	struct member *member = found ? entry(&members, pid_of(task)) : NULL;
	__u32 id, kind = ctx->kind, value = ctx->value;
	struct scratch *s;

	if (!member)
		return ANSWER_STRANGER;
	if (kind == ASK_MEMBER)
		return ANSWER_ALLOW;
	if (kind == ASK_HELD)
		return answer_held(pid_of(task), member->serial, ctx->held_ns);
	if (kind == ASK_START) {
		ctx->value = compare_start((__u64)task, value, ctx->target.fd, ctx->subject.fd);
		return ANSWER_ALLOW;
	}
	if (kind == ASK_STACK) {
		ctx->site.sp = user_stack_of((__u64)task);
		return ANSWER_ALLOW;
	}
	if (kind == ASK_RESTART) {
		__u64 *overwritten = interrupted_at(ctx->tid, ctx->site.sp, ctx->site.ip);

		if (!overwritten)
			return ANSWER_REFUSE;
		ctx->args = *overwritten;
		return ANSWER_ALLOW;
	}
	if (!(s = open_case(&id, task, member,
			    kind == ASK_OPEN || kind == ASK_EXEC || kind == ASK_SIGNAL ? STAGE_PREVIEW
										       : STAGE_BEFORE)))
		return overloaded() ? ANSWER_REFUSE : ANSWER_ALLOW;
	if ((kind <= ASK_CONNECT || kind == ASK_SYMLINK) && ctx->subject.fd >= 0)
		locate_place(id, s, SUBJECT, ctx->subject.fd, ctx->subject.name);

	switch (kind) {
	case ASK_OPEN:
		if (ctx->subject.fresh)
			s->op.object[SUBJECT].exists = false;
		judge_open(id, s, value);
		break;
	case ASK_CHANGE:
		judge_change(id, s, value);
		break;
	case ASK_SYMLINK:
		judge_symlink(id, s);
		break;
	case ASK_RENAME:
	case ASK_LINK:
		locate_place(id, s, TARGET, ctx->target.fd, ctx->target.name);
		judge_move(id, s, kind == ASK_RENAME, kind == ASK_RENAME ? value : 0);
		break;
	case ASK_EXEC:
		member->requested = s->op.object[SUBJECT].location;
		set_invoked(s, read_user_text(INVOKED(s), (void *)ctx->target.name));
		s->op.args.next = ctx->args;
		s->op.args.limit = ctx->args + ctx->args_size;
		judge_exec(id);
		break;
	case ASK_CONNECT:
		answer_connect(id, s, ctx->subject.fd, ctx->subject.name);
		break;
	case ASK_TRACE:
		answer_trace(id, s, value);
		break;
	case ASK_SIGNAL:
		answer_signal(id, s, ctx->subject.fd, value);
		break;
	case ASK_MOUNT:
		answer_mount(id, s, value);
		break;
	case ASK_PACKET_SOCKET:
		judge_packet_socket(id, s);
		break;
	default:
		trip_guard(id, GUARD_PATH_LIMIT, ACTION_READ);
	}
	if (is_worth_holding(id)) {
		ctx->held_ns = s->op.now_ns;
		close_case(s);
		return ANSWER_HOLD;
	}
	return close_case(s) & RESULT_REFUSE ? ANSWER_REFUSE : ANSWER_ALLOW;
}
