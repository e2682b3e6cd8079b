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

#define ANCESTORS 32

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
