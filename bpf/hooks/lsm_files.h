/* SPDX-License-Identifier: GPL-2.0 */
/* bpf-lsm: files. */
#pragma once

#include "files/move.h"
#include "files/quarantine.h"
#include "core/registers.h"
#include "hooks/lsm.h"

#define MAY_WRITE 2

static __always_inline void locate_entry(__u32 id, struct scratch *s, __u32 side, struct path *directory,
					 struct dentry *dentry)
{
	s->op.object[side].location = location_at(READ(directory, mnt), dentry);
	locate(id, side);
}

static __always_inline int judge_entry(struct path *directory, struct dentry *dentry, __u32 action,
				       enum stage stage)
{
	OPEN_HOOK(stage);
	locate_entry(id, s, SUBJECT, directory, dentry ?: READ(directory, dentry));
	judge_change(id, s, action);
	return CLOSE_HOOK;
}

SEC("lsm/file_open")
int on_open(__u64 *ctx)
{
	struct file *file = ARGUMENT(struct file *, 0);

	OPEN_HOOK(STAGE_BEFORE);
	judge_opened(id, s, file, READ(file, f_flags));
	return CLOSE_HOOK;
}

static __always_inline int check_write(struct member *writer, struct file *file)
{
	if (!is_watched_write(writer, file))
		return 0;
	OPEN_HOOK(STAGE_BEFORE);
	judge_write(id, s, file);
	return CLOSE_HOOK;
}

SEC("lsm/file_permission")
int on_write(__u64 *ctx)
{
	struct member *member;

	if (!(ctx[1] & MAY_WRITE) || !(member = current_member()))
		return 0;
	pass_taint(member, ARGUMENT(struct file *, 0));
	return check_write(member, ARGUMENT(struct file *, 0));
}

/* Since Linux 6.2. Before that, `on_truncate` sees ftruncate too. */
SEC("lsm/file_truncate")
int on_ftruncate(__u64 *ctx)
{
	struct member *member = current_member();

	return member ? check_write(member, ARGUMENT(struct file *, 0)) : 0;
}

SEC("lsm/mmap_file")
int on_mmap(__u64 *ctx)
{
	struct file *file = ARGUMENT(struct file *, 0);
	bool runs = ctx[2] & PROT_EXEC, shares = ctx[3] & MAP_SHARED;
	struct member *member;

	/* Anonymous memory has no file. */
	if (!file || !(runs || shares) || !(member = current_member()))
		return 0;
	if (runs)
		note_mapped_code(member, file);
	/* Whatever its protection is now, such a mapping can be made writable. */
	return shares && READ(file, f_mode) & FMODE_WRITE ? check_write(member, file) : 0;
}

/* Runs before an open creates its file, so a refusal leaves none behind. That open then reports the write. */
SEC("lsm/path_mknod")
int on_mknod(__u64 *ctx)
{
	__u32 type = ctx[2] & S_IFMT;

	return judge_entry(ARGUMENT(struct path *, 0), ARGUMENT(struct dentry *, 1), ACTION_WRITE,
			   type && type != S_IFREG ? STAGE_BEFORE : STAGE_PREVIEW);
}

SEC("lsm/path_mkdir")
int on_mkdir(__u64 *ctx)
{
	return judge_entry(ARGUMENT(struct path *, 0), ARGUMENT(struct dentry *, 1), ACTION_MKDIR,
			   STAGE_BEFORE);
}

static __always_inline int judge_removal(__u64 *ctx)
{
	struct dentry *dentry = ARGUMENT(struct dentry *, 1);

	if (!READ(dentry, d_inode))
		return 0;
	return judge_entry(ARGUMENT(struct path *, 0), dentry, ACTION_DELETE, STAGE_BEFORE);
}

SEC("lsm/path_unlink")
int on_unlink(__u64 *ctx)
{
	return judge_removal(ctx);
}

SEC("lsm/path_rmdir")
int on_rmdir(__u64 *ctx)
{
	return judge_removal(ctx);
}

static __always_inline bool is_opening(void)
{
	__u32 number = call_number((struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	bool compat = is_compat(current_task());

	return IS_CALL(number, compat, open) || IS_CALL(number, compat, creat) ||
	       IS_CALL(number, compat, openat) || IS_CALL(number, compat, openat2);
}

/* Before Linux 6.2 this also runs for O_TRUNC, which has just been judged as part of its open. */
SEC("lsm/path_truncate")
int on_truncate(__u64 *ctx)
{
	if (!current_member() || is_opening())
		return 0;
	return judge_entry(ARGUMENT(struct path *, 0), NULL, ACTION_WRITE, STAGE_BEFORE);
}

SEC("lsm/path_chmod")
int on_chmod(__u64 *ctx)
{
	return judge_entry(ARGUMENT(struct path *, 0), NULL, ACTION_CHMOD, STAGE_BEFORE);
}

SEC("lsm/path_chown")
int on_chown(__u64 *ctx)
{
	return judge_entry(ARGUMENT(struct path *, 0), NULL, ACTION_CHOWN, STAGE_BEFORE);
}

SEC("lsm/path_symlink")
int on_symlink(__u64 *ctx)
{
	OPEN_HOOK(STAGE_BEFORE);
	locate_entry(id, s, SUBJECT, ARGUMENT(struct path *, 0), ARGUMENT(struct dentry *, 1));
	judge_symlink(id, s);
	return CLOSE_HOOK;
}

/* A link never crosses a mount, so the new directory's mount is the old name's too. */
SEC("lsm/path_link")
int on_link(__u64 *ctx)
{
	OPEN_HOOK(STAGE_BEFORE);
	locate_entry(id, s, SUBJECT, ARGUMENT(struct path *, 1), ARGUMENT(struct dentry *, 0));
	locate_entry(id, s, TARGET, ARGUMENT(struct path *, 1), ARGUMENT(struct dentry *, 2));
	judge_move(id, s, false, 0);
	return CLOSE_HOOK;
}

SEC("lsm/path_rename")
int on_rename(__u64 *ctx)
{
	OPEN_HOOK(STAGE_BEFORE);
	locate_entry(id, s, SUBJECT, ARGUMENT(struct path *, 0), ARGUMENT(struct dentry *, 1));
	locate_entry(id, s, TARGET, ARGUMENT(struct path *, 2), ARGUMENT(struct dentry *, 3));
	judge_move(id, s, true, ctx[4]);
	return CLOSE_HOOK;
}
