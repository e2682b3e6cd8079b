/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Both backends: a refused command is stopped as its system call returns, and the reason writer writes the
 * reason to its standard error and continues it. The reason writer holds this program's link, so without one
 * nothing is stopped.
 */
#pragma once

#include "decision/pending_reason.h"
#include "hooks/capture_transfers.h"
#include "processes/exit_status.h"

#define SIGSTOP 19
#define O_APPEND 02000
#define WUNTRACED 2
#define PIDTYPE_SID 3
#define ANCESTORS 32

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct___tell {
	unsigned int ptrace;
	struct sigpending pending;
};

struct wait_queue_head {
	struct list_head head;
};

struct wait_queue_entry {
	struct list_head entry;
};

struct wait_opts {
	int wo_flags;
	struct wait_queue_entry child_wait;
};

struct signal_struct___tell {
	struct wait_queue_head wait_chldexit;
	struct pid *pids[4];
	struct tty_struct *tty;
};

struct sock___tell {
	struct socket *sk_socket;
};

struct socket___tell {
	struct file *file;
};

#pragma clang attribute pop

static __always_inline struct signal_struct___tell *signals_of(struct task_struct *task)
{
	return (struct signal_struct___tell *)READ(task, signal);
}

/* The inode that the reader of a nameless pipe or a socket pair holds; 0 for any other kind of file. */
STEP far_end(__u64 address)
{
	struct file *file = (struct file *)address;
	struct inode *inode = READ(file, f_inode);

	if (READ(inode, i_sb, s_magic) == PIPEFS_MAGIC)
		return READ(inode, i_ino);
	if ((READ(inode, i_mode) & S_IFMT) != S_IFSOCK)
		return 0;

	struct sock *sk = READ((struct socket *)READ(file, private_data), sk);
	struct unix_sock *near = (struct unix_sock *)sk, *far = (struct unix_sock *)READ(near, peer);

	if (READ(sk, __sk_common.skc_family) != AF_UNIX || READ(near, addr) || READ(far, addr))
		return 0;
	return READ((struct socket___tell *)READ((struct sock___tell *)far, sk_socket), file, f_inode, i_ino);
}

/* Claude Code collects a command's output in a file below `tasks`. The reason writer checks the rest. */
STEP may_be_task_output(__u64 address)
{
	struct file *file = (struct file *)address;
	__u64 name = 0;

	bpf_probe_read_kernel(&name, sizeof("tasks"), READ(file, f_path.dentry, d_parent, d_name.name));
	return READ(file, f_flags) & O_APPEND && name == FIVE('t', 'a', 's', 'k', 's');
}

/* Whether the process is an agent to which the stream is its own input or output, or carries JSON-RPC. */
STEP is_protocol_of(__u32 pid, __u64 inode, __u32 far)
{
	struct member *member = entry(&members, pid);
	__u64 *found = entry(&threads, pid);
	struct stream_key key = {far, pid};
	__u32 *use = bpf_map_lookup_elem(&traffic, &key);

	if (!member || !found || !is_agent(member))
		return false;

	struct task_struct *task = (struct task_struct *)*found;

	return (use && *use == TRAFFIC_JSON_RPC) || (__u64)READ(file_of(task, 0), f_inode) == inode ||
	       (__u64)READ(file_of(task, 1), f_inode) == inode;
}

/* The session's first process is asked by name, since an orphan no longer has it for an ancestor. */
STEP is_protocol(__u32 root, __u64 inode, __u32 far)
{
	struct task_struct *task = READ(current_task(), real_parent);

	if (is_protocol_of(root, inode, far))
		return true;
#pragma nounroll
	for (int i = 0; i < ANCESTORS; i++, task = READ(task, real_parent))
		if (is_protocol_of(pid_of(task), inode, far))
			return true;
	return false;
}

/* A tracer, a shell with job control, or a parent that waits for stops would act on the stop. */
STEP would_notice_stop(void)
{
	struct task_struct *task = current_task();
	struct signal_struct___tell *own = signals_of(task), *above = signals_of(READ(task, real_parent));
	struct list_head *head = (void *)above +
				 bpf_core_field_offset(struct signal_struct___tell, wait_chldexit.head),
			 *first = READ(head, next);

	if (READ((struct task_struct___tell *)task, ptrace))
		return true;
	if (first != head && READ(CONTAINER(first, struct wait_opts, child_wait.entry), wo_flags) & WUNTRACED)
		return true;
	if (READ(own, pids[PIDTYPE_SID]) != READ(above, pids[PIDTYPE_SID]))
		return false;
	if (READ(own, pids[PIDTYPE_PGID]) == READ(above, pids[PIDTYPE_PGID]))
		return false;
	/* An agent also makes groups, to kill a command whole. */
	return READ(own, tty) || is_command(entry(&members, pid_of(READ(task, real_parent))));
}

STEP request_reason(__u32 dying)
{
	__u32 pid = current_pid();
	struct member *member = entry(&members, pid);
	struct pending_reason *found = member ? entry(&pending_reasons, pid) : NULL, note;
	struct session *session = member ? entry(&sessions, member->slot) : NULL;

	if (!found || !session || !found->pending || found->serial != member->serial)
		return DONE;
	note = *found;
	found->pending = false;

	struct task_struct *task = current_task();
	struct file *file = file_of(task, STDERR);
	struct inode *inode = READ(file, f_inode);
	__u32 far = far_end((__u64)file);

	if (!(far || may_be_task_output((__u64)file)) || pid == session->identity.root_pid ||
	    is_protocol(session->identity.root_pid, (__u64)inode, far))
		return DONE;

	bool stops = !dying && !would_notice_stop();

	if (!stops && leave_to_parent(task, &note))
		return DONE;

	/* Reserved first, so that nothing is stopped that the reason writer will not hear of. */
	struct reason_request *refusal = bpf_ringbuf_reserve(&refusals, sizeof(*refusal), 0);

	if (!refusal)
		return DONE;
	*refusal = (struct reason_request){note.reason, bpf_ktime_get_ns(), READ(inode, i_ino), pid,
					   stops ? STOPPED_TO_TELL : NOT_STOPPED};
	if (stops)
		bpf_send_signal(SIGSTOP);
	bpf_ringbuf_submit(refusal, BPF_RB_FORCE_WAKEUP);
	return DONE;
}

/* Stops a doomed command for the reason writer to end. A thread's own signals are handled before its
 * process's. */
STEP request_exit(void)
{
	struct reason_request *request = bpf_ringbuf_reserve(&refusals, sizeof(*request), 0);

	if (!request)
		return DONE;
	*request = (struct reason_request){
		.time_ns = bpf_ktime_get_ns(), .pid = current_pid(), .stopped = STOPPED_TO_EXIT};
	bpf_send_signal_thread(SIGSTOP);
	bpf_ringbuf_submit(request, BPF_RB_FORCE_WAKEUP);
	return DONE;
}

SEC("tp_btf/sys_exit")
int on_refused(__u64 *ctx)
{
	__u64 number = ((struct pt_regs *)ctx[0])->CALL_NUMBER;
	long result = ctx[1];
	struct task_struct___tell *self = (struct task_struct___tell *)bpf_get_current_task_btf();
	struct member *signalled = has_pending_sigsys() ? current_member() : NULL;
	bool doomed = signalled && signalled->flags & MEMBER_DOOMED;
	/* The fallback has just killed it, and a stop would let it be continued instead. */
	bool dying = doomed || self->pending.signal.sig[0] & SIGNAL_BIT(SIGKILL);

	if (result == -EPERM || dying || ((number == NR_64(wait4) || number == NR_64(waitid)) && result >= 0))
		request_reason(dying);
	if (doomed)
		request_exit();
	return 0;
}
