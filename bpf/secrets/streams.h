/* SPDX-License-Identifier: GPL-2.0 */
/* The streams that lead to an agent: the standard output and error that it gave to a command. */
#pragma once

#include "capture/capture.h"
#include "files/special.h"
#include "processes/outputs.h"

struct agent_stream {
	/* The last bytes that went through, so that a value which is split between two calls is found. */
	__u64 tail[LONGEST_WINDOW / 8];
};

/* By the stream's file. If the agent's reads of a file are scanned, they have an entry with READ_SIDE added
 * to its serial. */
MAP(agent_streams, LRU_HASH, struct alias_key, struct agent_stream, 16384);
/* By process: it is about to run a command that its agent needs for itself, and not for a tool. */
MAP(housekeepers, LRU_HASH, __u32, __u8, 256);

#define READ_SIDE (1ULL << 32)

static __always_inline struct alias_key stream_key_of(struct file *file, __u64 serial)
{
	return (struct alias_key){key_of((__u64)READ(file, f_inode)), serial};
}

/* Call once an exec's rules are matched. */
STEP note_housekeeper(__u32 id)
{
	NEED_SCRATCH;
	__u8 yes = true;

	if (s->op.signals & SIGNAL_SPARED)
		update_map(&housekeepers, &s->op.pid, &yes, BPF_ANY);
	return DONE;
}

/* `run` takes any command for the agent. A shell's pipes lead to other commands. */
STEP is_shell(__u64 dentry)
{
	__u64 name[2] = {};

	bpf_probe_read_kernel_str(name, sizeof(name), READ((struct dentry *)dentry, d_name.name));
	return IS_NAMED(name, "sh") || IS_NAMED(name, "bash") || IS_NAMED(name, "dash") ||
	       IS_NAMED(name, "zsh");
}

STEP note_agent_stream(__u32 fd, __u32 serial)
{
	struct task_struct *task = current_task(), *parent = READ(task, real_parent);
	struct file *file = file_of(task, fd);
	struct inode *inode = READ(file, f_inode);
	struct alias_key key = stream_key_of(file, serial);
	struct agent_stream fresh = {};
	__u32 type = READ(inode, i_mode) & S_IFMT;

	/* The agent's own output leads to its user, or is known already. */
	if (!inode || inode == READ(file_of(parent, 1), f_inode) ||
	    inode == READ(file_of(parent, 2), f_inode))
		return DONE;
	if (type == S_IFCHR ? READ(inode, i_sb, s_magic) != DEVPTS_SUPER_MAGIC
			    : type == S_IFREG && !may_be_task_output((__u64)file))
		return DONE;
	return update_map(&agent_streams, &key, &fresh, BPF_ANY);
}

/* Whether what the process writes to an agent is scanned, and not what it reads. */
static __always_inline bool is_tool(const struct member *member)
{
	return member->flags & (MEMBER_CHILD | MEMBER_SEARCHES);
}

/* Claude Code holds ripgrep in its own executable, and starts that under the name `rg`. */
static __always_inline bool is_ripgrep(void)
{
	char name[3] = {};

	bpf_probe_read_user(name, sizeof(name), (void *)READ(current_task(), mm, arg_start));
	return name[0] == 'r' && name[1] == 'g' && !name[2];
}

/* Call as a process that was the agent's own has begun a new program. */
STEP note_agent_streams(void)
{
	__u32 pid = current_pid();
	struct member *member = entry(&members, pid);
	struct member *parent = entry(&members, pid_of(READ(current_task(), real_parent)));

	if (!bpf_map_delete_elem(&housekeepers, &pid) || !member || !parent)
		return DONE;
	if (!is_agent(parent) || is_shell(parent->executable.dentry))
		return DONE;
	if (is_ripgrep())
		member->flags |= MEMBER_SEARCHES;
	note_agent_stream(1, member->serial);
	return note_agent_stream(2, member->serial);
}

/* Has the agent's reads of the stream scanned from now on. */
STEP leave_to_reader(__u64 address, __u32 serial)
{
	struct file *file = (struct file *)address;
	struct alias_key key = stream_key_of(file, serial);
	struct agent_stream fresh = {};

	/* Each end of a socket pair has an inode of its own. */
	key.file.inode = (__u32)far_end(address) ?: key.file.inode;
	key.serial += READ_SIDE;
	return update_map(&agent_streams, &key, &fresh, BPF_NOEXIST);
}
