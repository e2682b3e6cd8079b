/* SPDX-License-Identifier: GPL-2.0 */
/* fallback: a system call that succeeded is judged as it returns. It cannot be undone, but a child can be
 * killed. */
#pragma once

#include "files/move.h"
#include "files/quarantine.h"
#include "network/network.h"
#include "processes/exit_status.h"
#include "core/registers.h"
#include "hooks/calls.h"
#include "hooks/io_uring.h"

#define FICLONE 0x40049409
#define PTRACE_ATTACH 16
#define PTRACE_SEIZE 0x4206
#define DESCRIPTOR_PATH_MAX (sizeof("/proc/self/fd/1048576/") - 1)

/* The low half of an argument. */
STEP argument(__u64 regs, __u32 position)
{
	return register_at((struct pt_regs *)regs, is_compat(current_task()), position);
}

/* Makes "/proc/self/fd/N/name" relative to that directory. Claude Code names files so. */
STEP follow_descriptor(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	static const char prefix[] = "/proc/self/fd/";
	struct object *object = object_of(s, side);
	__u8 *name = (__u8 *)&s->text[AREA_CHUNK];
	__u32 at, fd = 0;
	struct file *file;

	if (bpf_probe_read_user_str(name, DESCRIPTOR_PATH_MAX + 2, (void *)object->name) < 0)
		return DONE;
	for (at = 0; at < sizeof(prefix) - 1; at++)
		if (name[at] != prefix[at])
			return DONE;
	for (; at < DESCRIPTOR_PATH_MAX - 1 && name[at] >= '0' && name[at] <= '9'; at++)
		fd = fd * 10 + name[at] - '0';
	if (name[at] != '/' || name[at + 1] == '/' || !(file = file_of(current_task(), fd)))
		return DONE;
	object->location = LOCATION(file, f_path);
	object->name += at + 1;
	return DONE;
}

/* The file is gone or renamed by now, so the name is taken as written, below its real directory. */
STEP locate_argument(__u32 id, __u32 side, __u64 regs, __u32 fd_position, __u32 name_position)
{
	NEED_SCRATCH;
	struct task_struct *task = current_task();
	struct object *object = object_of(s, side);
	int fd = fd_position ? argument(regs, fd_position) : AT_FDCWD;
	struct file *file = file_of(task, fd);

	object->location = fd == AT_FDCWD || !file ? LOCATION(task, fs, pwd) : LOCATION(file, f_path);
	object->name = register_at((struct pt_regs *)regs, is_compat(task), name_position);
	object->exists = side == SUBJECT;
	follow_descriptor(id, side);
	return locate(id, side);
}

STEP open_flags(__u64 regs, __u32 position, __u32 indirect)
{
	__u64 flags = position ? register_at((struct pt_regs *)regs, is_compat(current_task()), position)
			       : O_CREAT | O_WRONLY | O_TRUNC;

	if (indirect)
		bpf_probe_read_user(&flags, sizeof(flags), (void *)flags);
	return flags & ~O_EXECUTING;
}

static __always_inline bool is_gated(const struct member *member)
{
	struct control *control = control_of(member);

	return control && control->gated;
}

static __always_inline void judge_call(__u32 id, struct scratch *s, __u64 regs, struct call *call,
				       __u32 result)
{
	struct task_struct *task = current_task();

	if (call->kind <= CALL_OPEN_HOW) {
		struct file *file = file_of(task, result);
		__u32 asked = open_flags(regs, call->flags, call->kind == CALL_OPEN_HOW);

		/* The file keeps its true access mode, but forgets these two. */
		if (file)
			judge_opened(id, s, file, READ(file, f_flags) | (asked & (O_CREAT | O_TRUNC)));
		/* A later delete is known only by its name as written, which may pass through a link. */
		if (s->op.authority.created && call->name && !is_gated(&s->op.member)) {
			locate_argument(id, TARGET, regs, call->fd, call->name);
			set_created(id, TARGET, true);
		}
		return;
	}
	if (call->kind == CALL_CONNECT) {
		struct socket *socket = READ(file_of(task, argument(regs, call->fd)), private_data);
		struct sock *sk = READ(socket, sk);
		struct unix_sock *peer = (struct unix_sock *)READ((struct unix_sock *)sk, peer);

		if (READ(sk, __sk_common.skc_family) == AF_UNIX && locate_peer(id, s, peer, sk))
			judge_plain(id, ACTION_CONNECT);
		return;
	}
	locate_argument(id, SUBJECT, regs, call->fd, call->name);
	if (call->kind >= CALL_RENAME) {
		locate_argument(id, TARGET, regs, call->target_fd, call->target_name);
		bool renames = call->kind == CALL_RENAME;

		judge_move(id, s, renames, renames ? argument(regs, call->flags) : 0);
		return;
	}
	s->op.object[SUBJECT].exists = call->kind == CALL_CHANGE;
	if (call->kind == CALL_SYMLINK)
		judge_symlink(id, s);
	else
		judge_change(id, s, call->action);
}

/*
 * A write in quarantine has happened. It is reported, and the writer is frozen until the release. An agent
 * that `run` did not start is left running: its shell would take the terminal back.
 */
static __always_inline void report_write(struct task_struct *task, struct member *member, struct file *file)
{
	bool freezes = member->flags & MEMBER_CHILD || is_gated(member);
	struct scratch *s;
	__u32 id;

	if (!(s = open_case(&id, task, member, STAGE_OBSERVE)))
		return;
	judge_write(id, s, file);
	if (freezes && s->op.outcome == OUTCOME_HAPPENED && is_quarantined(member))
		bpf_send_signal(SIGSTOP);
	carry_out(close_case(s));
}

/* `ctx` is that of the tracepoint sys_exit. */
static __always_inline int judge_return(__u64 *ctx)
{
	struct counters *count = entry(&counters, 0);
	long result = ctx[1];
	struct member *member;

	if (!count || !count->processes || result < 0 || !(member = current_member()))
		return 0;

	struct task_struct *task = current_task();
	__u64 *slot = (__u64 *)ctx[0], regs;
	struct scratch *s;
	struct call call;
	__u32 id, number;

	/* A global function takes numbers only, and this copy makes one of the pointer. */
	bpf_probe_read_kernel(&regs, sizeof(regs), &slot);
	number = without_x32(READ((struct pt_regs *)regs, CALL_NUMBER));
	/* A tracer has taken its signal away. An exec is the call in which it was doomed. */
	if (member->flags & MEMBER_DOOMED && number != NR_64(execve) && number != NR_64(execveat))
		carry_out(RESULT_KILL);
	if (number >= CALL_SLOTS)
		return 0;
	*(__u64 *)&call = *(volatile __u64 *)&calls[MASKED(is_compat(task), 1)][INDEX(number, CALL_SLOTS)];
	if (call.kind == CALL_NONE)
		return 0;

	if (call.kind >= CALL_WRITE && call.kind <= CALL_TRACE) {
		__u32 flags = argument(regs, call.flags);

		if (call.kind == CALL_WRITE || (call.kind == CALL_CLONE_FILE && flags == FICLONE)) {
			struct file *file = file_of(task, argument(regs, call.fd));

			pass_taint(member, file);
			if (is_watched_write(member, file))
				report_write(task, member, file);
		} else if (call.kind == CALL_MMAP && flags & PROT_EXEC)
			note_mapped_code(member, file_of(task, argument(regs, call.fd)));
		else if ((call.kind == CALL_OBSERVED && (flags || !call.flags)) ||
			 (call.kind == CALL_TRACE && (flags == PTRACE_ATTACH || flags == PTRACE_SEIZE)))
			observe(member, call.action, argument(regs, call.name), flags);
		return 0;
	}
	if (call.kind >= CALL_CONNECT && is_gated(member))
		return 0;
	if (!(s = open_case(&id, task, member, STAGE_AFTER))) {
		carry_out(overloaded() && member->flags & MEMBER_CHILD ? RESULT_KILL : 0);
		return 0;
	}
	judge_call(id, s, regs, &call, result);
	carry_out_at_return(close_case(s));
	return 0;
}

SEC("tp_btf/sys_exit")
int on_return(__u64 *ctx)
{
	return judge_return(ctx);
}
