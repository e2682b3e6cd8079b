/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel backends: files. */
#pragma once

#include "files/move.h"
#include "files/quarantine.h"
#include "core/registers.h"
#include "hooks/lsm.h"
#include "secrets/guard.h"

#define MAY_WRITE 2
#define PROT_READ 1
#define READ_IMPLIES_EXEC 0x400000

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

/*
 * An overlay, such as a container's root, opens a file again on the layer that holds it, through a mount that
 * is in no namespace. The open under the file's real name is the one that counts.
 */
static __always_inline bool is_on_layer(struct file *file)
{
	struct mount *mount = CONTAINER(READ(file, f_path.mnt), struct mount, mnt);

	return (long)READ(mount, mnt_ns) == MNT_NS_INTERNAL;
}

HOOK(on_open, file_open)
{
	struct file *file = ARGUMENT(struct file *, 0);

	OPEN_HOOK(STAGE_BEFORE);
	if (!is_on_layer(file))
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

HOOK(on_write, file_permission)
{
	struct member *member;

	if (!(ctx[1] & MAY_WRITE) || !(member = current_member()))
		return 0;
	pass_taint(member, ARGUMENT(struct file *, 0));
	if (refuses_output(member, ARGUMENT(struct file *, 0)))
		return refuse_write();
	return check_write(member, ARGUMENT(struct file *, 0));
}

/* Since Linux 6.2. Before that, `on_truncate` sees ftruncate too. */
HOOK(on_ftruncate, file_truncate)
{
	struct member *member = current_member();

	return member ? check_write(member, ARGUMENT(struct file *, 0)) : 0;
}

/* A process can ask that whatever it maps for reading be executable too. */
static __always_inline __u64 implied_protection(__u64 asked)
{
	bool implied = asked & PROT_READ && READ(current_task(), personality) & READ_IMPLIES_EXEC;

	return implied ? asked | PROT_EXEC : asked;
}

HOOK(on_mmap, mmap_file)
{
	struct file *file = ARGUMENT(struct file *, 0);
	/* The LSM hook has one more argument, before these two. */
	__u64 protection = way == WAY_LSM ? ctx[2] : implied_protection(ctx[1]);
	bool runs = protection & PROT_EXEC, shares = (way == WAY_LSM ? ctx[3] : ctx[2]) & MAP_SHARED;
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
HOOK(on_mknod, path_mknod)
{
	__u32 type = ctx[2] & S_IFMT;

	return judge_entry(ARGUMENT(struct path *, 0), ARGUMENT(struct dentry *, 1), ACTION_WRITE,
			   type && type != S_IFREG ? STAGE_BEFORE : STAGE_PREVIEW);
}

HOOK(on_mkdir, path_mkdir)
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

HOOK(on_unlink, path_unlink)
{
	return judge_removal(ctx);
}

HOOK(on_rmdir, path_rmdir)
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
HOOK(on_truncate, path_truncate)
{
	if (!current_member() || is_opening())
		return 0;
	return judge_entry(ARGUMENT(struct path *, 0), NULL, ACTION_WRITE, STAGE_BEFORE);
}

HOOK(on_chmod, path_chmod)
{
	return judge_entry(ARGUMENT(struct path *, 0), NULL, ACTION_CHMOD, STAGE_BEFORE);
}

HOOK(on_chown, path_chown)
{
	return judge_entry(ARGUMENT(struct path *, 0), NULL, ACTION_CHOWN, STAGE_BEFORE);
}

HOOK(on_symlink, path_symlink)
{
	OPEN_HOOK(STAGE_BEFORE);
	locate_entry(id, s, SUBJECT, ARGUMENT(struct path *, 0), ARGUMENT(struct dentry *, 1));
	judge_symlink(id, s);
	return CLOSE_HOOK;
}

/* A link never crosses a mount, so the new directory's mount is the old name's too. */
HOOK(on_link, path_link)
{
	OPEN_HOOK(STAGE_BEFORE);
	locate_entry(id, s, SUBJECT, ARGUMENT(struct path *, 1), ARGUMENT(struct dentry *, 0));
	locate_entry(id, s, TARGET, ARGUMENT(struct path *, 1), ARGUMENT(struct dentry *, 2));
	judge_move(id, s, false, 0);
	return CLOSE_HOOK;
}

HOOK(on_rename, path_rename)
{
	OPEN_HOOK(STAGE_BEFORE);
	locate_entry(id, s, SUBJECT, ARGUMENT(struct path *, 0), ARGUMENT(struct dentry *, 1));
	locate_entry(id, s, TARGET, ARGUMENT(struct path *, 2), ARGUMENT(struct dentry *, 3));
	judge_move(id, s, true, ctx[4]);
	return CLOSE_HOOK;
}
