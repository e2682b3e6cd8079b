/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps watched values from the agent: scans what commands write to it, and what it reads by itself. */
#pragma once

#include "capture/hold.h"
#include "secrets/content.h"
#include "secrets/scan.h"

#define O_NONBLOCK 04000
/* Such a write sends only what fits, and is made again with the rest. So it is scanned only this far. */
#define NONBLOCKING_LIMIT (1 << 20)

/* Returns NULL if no slot is free. */
static __always_inline struct value_scan *open_value_scan(struct scratch **s, const struct member *member)
{
	struct value_scan *scan;

	if (!(*s = entry(&scratches, claim())))
		return NULL;
	scan = (struct value_scan *)(*s)->text;
	(*s)->op.result = 0;
	begin_record(&scan->record, member, current_pid(), RECORD_EXPOSURE);
	scan->record.size = scan->record.room = sizeof(scan->exposure);
	return scan;
}

static __always_inline struct agent_stream *agent_stream_of(struct file *file, __u64 serial)
{
	struct alias_key key = stream_key_of(file, serial);

	return bpf_map_lookup_elem(&agent_streams, &key);
}

/*
 * Scans the current system call, which writes to the file, if that leads to the agent. Returns whether to
 * refuse the call. Where it cannot be refused, the agent's link is held instead.
 */
STEP guard_output(__u64 address, __u64 registers, __u32 can_refuse)
{
	struct file *file = (struct file *)address;
	struct member *member = current_member();
	struct value_filter *filter = member ? entry(&value_filters, member->serial) : NULL;
	struct agent_stream *stream;
	struct value_scan *scan;
	struct scratch *s;
	bool is_whole = false, refused = false;

	if (!filter || !filter->sizes || !(stream = agent_stream_of(file, member->serial)))
		return false;
	if ((scan = open_value_scan(&s, member))) {
		scan->can_refuse = can_refuse;
		scan->left = READ(file, f_flags) & O_NONBLOCK ? NONBLOCKING_LIMIT : ~0ULL;
		if (begin_transfer(&scan->transfer, registers) &&
		    scan->transfer.direction == DIRECTION_SEND) {
			is_whole = scan_values(scan, filter, stream);
			refused = scan->refused;
		}
		if (refused) {
			scan->reason = (struct pending_reason){scan->reason.reason, scan->record.time_ns,
							       member->serial, true};
			keep_reason(scan->record.pid, &scan->reason);
		}
		close_case(s);
	}
	if (!is_whole)
		leave_to_reader(address, member->serial);
	return refused;
}

/* Where the agent's reads of the file go on from, or NULL if they need no scan. */
static __always_inline struct agent_stream *reads_of(struct file *file, __u32 serial)
{
	struct alias_key key = stream_key_of(file, serial + READ_SIDE);
	struct agent_stream *stream = bpf_map_lookup_elem(&agent_streams, &key), fresh = {};

	if (stream || (READ(file, f_inode, i_mode) & S_IFMT) != S_IFREG)
		return stream;
	key.serial = serial;
	if (bpf_map_lookup_elem(&own_files, &key) || bpf_map_lookup_elem(&agent_streams, &key))
		return NULL;
	key.serial += READ_SIDE;
	update_map(&agent_streams, &key, &fresh, BPF_NOEXIST);
	return bpf_map_lookup_elem(&agent_streams, &key);
}

/* Scans the `size` bytes that the agent has just read. It is too late to refuse them. */
STEP guard_input(__u64 registers, __u64 size)
{
	struct pt_regs *regs = (struct pt_regs *)registers;
	struct member *member = current_member();
	struct value_filter *filter = member ? entry(&value_filters, member->serial) : NULL;
	__u32 fd = READ(regs, CALL_ARGUMENT_1);
	struct agent_stream *stream;
	struct value_scan *scan;
	struct scratch *s;

	/* Its standard input is the user's. */
	if (!filter || !filter->sizes || !fd ||
	    !(stream = reads_of(file_of(current_task(), fd), member->serial)))
		return DONE;
	if (!(scan = open_value_scan(&s, member)))
		return DONE;
	scan->can_refuse = false;
	scan->left = size;
	if (begin_transfer(&scan->transfer, registers))
		scan_values(scan, filter, stream);
	close_case(s);
	return DONE;
}

/* Stops a command that has opened a file which the daemon has yet to read, so that it cannot print it first.
 */
STEP await_daemon(void)
{
	__u32 pid = current_pid();
	struct member *member = entry(&members, pid);

	if (!member)
		return DONE;
	member->flags &= ~MEMBER_AWAITS_DAEMON;
	/* In this order, so that the daemon cannot resume it before it has stopped. */
	if (!would_notice_stop() && !update_map(&awaiting_daemon, &pid, &member->serial, BPF_ANY))
		bpf_send_signal(SIGSTOP);
	return send_notice(member, pid, RECORD_UNREAD);
}

static __always_inline bool is_send(__u64 number)
{
	return number == NR_64(sendto) || number == NR_64(sendmsg);
}

static __always_inline bool is_receive(__u64 number)
{
	return number == NR_64(read) || number == NR_64(pread64) || number == NR_64(readv) ||
	       number == NR_64(preadv) || number == NR_64(preadv2) || number == NR_64(recvfrom) ||
	       number == NR_64(recvmsg);
}

/* The fallback can refuse no write, so it scans each as it begins: by its end, the agent may have sent it on.
 */
static __always_inline void scan_output_call(struct pt_regs *regs, __u64 number)
{
	bool splices = number == NR_64(splice) || number == NR_64(copy_file_range);
	struct member *member;
	__u64 registers;

	if (!(number == NR_64(write) || number == NR_64(writev) || number == NR_64(pwrite64) ||
	      number == NR_64(pwritev) || number == NR_64(pwritev2) || number == NR_64(sendfile) ||
	      is_send(number) || splices))
		return;
	if (!(member = current_member()) || !is_tool(member))
		return;
	/* A global function takes no kernel pointer, and this copy makes a number of it. */
	bpf_probe_read_kernel(&registers, sizeof(registers), &regs);
	regs = (struct pt_regs *)registers;
	__u32 fd = splices ? READ(regs, CALL_ARGUMENT_3) : READ(regs, CALL_ARGUMENT_1);

	guard_output((__u64)file_of(current_task(), fd), registers, false);
}

/* For a hook of the kernel backends. Returns whether to refuse the write. */
static __always_inline bool refuses_output(const struct member *member, struct file *file)
{
	__u64 regs = bpf_task_pt_regs(bpf_get_current_task_btf()), numbers[2];

	if (!is_tool(member))
		return false;
	bpf_probe_read_kernel(&numbers[0], sizeof(__u64), &file);
	bpf_probe_read_kernel(&numbers[1], sizeof(__u64), &regs);
	return guard_output(numbers[0], numbers[1], true);
}
