/* SPDX-License-Identifier: GPL-2.0 */
/* Where a command's output leads, and whether anything would notice if the command were stopped. */
#pragma once

#include "decision/pending_reason.h"
#include "processes/exit_status.h"

#define S_IFIFO 0010000
#define S_IFSOCK 0140000
#define O_APPEND 02000
#define WUNTRACED 2
#define PIDTYPE_SID 3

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
