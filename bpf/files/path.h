/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file's path in the mount namespace where its session began, whatever the session has mounted or chrooted.
 *
 * Under a mount of any other namespace, the walk ignores that mount and climbs the file system's own tree to
 * the nearest anchor: a directory that is the root of a mount in the first namespace.
 */
#pragma once

#include "core/text.h"

#define ANCHORS_FRESH_NS 1000000000ULL

static __always_inline struct location location_at(struct vfsmount *mnt, struct dentry *dentry)
{
	return (struct location){(__u64)CONTAINER(mnt, struct mount, mnt), (__u64)dentry};
}

#define LOCATION(...) location_at(READ(__VA_ARGS__.mnt), READ(__VA_ARGS__.dentry))

static __always_inline struct location location_of(const struct path *path)
{
	return location_at(READ(path, mnt), READ(path, dentry));
}

static __always_inline struct mount *anchor_at(__u64 mounts, __u64 dentry)
{
	struct anchor_key key = {mounts, dentry};
	__u64 *found = bpf_map_lookup_elem(&anchors, &key);
	struct mount *mount = found ? (struct mount *)*found : NULL;

	/* The mount may have been freed, and its memory reused. */
	if (mount && (__u64)READ(mount, mnt.mnt_root) == dentry && (__u64)READ(mount, mnt_ns) == mounts)
		return mount;
	return NULL;
}

/* One move of a depth-first walk over the namespace's mounts. */
STEP anchor_mount(__u32 id)
{
	NEED_SCRATCH;
	struct mount *mount = (struct mount *)s->op.tree.mount, *parent = mount;
	struct list_head *next;

	if (s->op.tree.climbing) {
		if (!mount || s->op.tree.mount == s->op.tree.top)
			return DONE;
		parent = READ(mount, mnt_parent);
		next = READ(mount, mnt_child.next);
	} else {
		struct anchor_key key = {s->op.mounts, (__u64)READ(mount, mnt.mnt_sb)};

		update_map(&anchors, &key, &s->op.tree.mount, BPF_ANY);
		key.object = (__u64)READ(mount, mnt.mnt_root);
		if (!anchor_at(key.mounts, key.object))
			update_map(&anchors, &key, &s->op.tree.mount, BPF_ANY);
		next = READ(mount, mnt_mounts.next);
	}
	s->op.tree.climbing = !next || CONTAINER(next, struct mount, mnt_mounts) == parent;
	s->op.tree.mount = (__u64)(s->op.tree.climbing ? parent : CONTAINER(next, struct mount, mnt_child));
	return MORE;
}

STEP anchor_mounts(__u32 id)
{
	return REPEAT(64, anchor_mount(id));
}

STEP refresh_anchors(__u32 id)
{
	NEED_SCRATCH;
	NEED_SESSION;
	struct mnt_namespace *mounts = (struct mnt_namespace *)s->op.mounts;

	if (session->mounts == s->op.mounts && s->op.now_ns - session->anchored_ns < ANCHORS_FRESH_NS)
		return DONE;
	s->op.tree.mount = s->op.tree.top = (__u64)READ(mounts, root);
	s->op.tree.climbing = false;
	REPEAT(128, anchor_mounts(id));
	if (session->mounts == s->op.mounts)
		session->anchored_ns = s->op.now_ns;
	return DONE;
}

static __always_inline void enter_mount(struct scratch *s, struct mount *mount)
{
	s->op.cursor.here.mount = (__u64)mount;
	s->op.cursor.mount_root = (__u64)READ(mount, mnt.mnt_root);
	s->op.cursor.foreign = false;
	if ((__u64)READ(mount, mnt_ns) != s->op.mounts) {
		struct anchor_key key = {s->op.mounts, (__u64)READ(mount, mnt.mnt_sb)};

		/* A file system that the first namespace lacks is known by where the session mounted it. */
		if (bpf_map_lookup_elem(&anchors, &key))
			s->op.cursor.foreign = true;
	}
}

static __always_inline int prepend(struct scratch *s, const void *name, __u32 length)
{
	struct path_cursor *cursor = &s->op.cursor;

	if (cursor->skip) {
		cursor->skip--;
		return MORE;
	}
	if (length >= cursor->at - cursor->floor) {
		cursor->too_long = true;
		return DONE;
	}
	cursor->at -= length;
	copy_text(s, cursor->at, name, length);
	if (!cursor->base)
		cursor->base = cursor->at;
	*text_at(s, --cursor->at) = '/';
	return MORE;
}

STEP climb_once(__u32 id)
{
	NEED_SCRATCH;
	NEED_SETTINGS;
	struct path_cursor *cursor = &s->op.cursor;
	struct dentry *dentry = (struct dentry *)cursor->here.dentry, *parent;
	struct mount *mount;

	if (cursor->foreign && (mount = anchor_at(s->op.mounts, cursor->here.dentry)))
		enter_mount(s, mount);
	if (cursor->here.dentry == config->root_dentry && cursor->here.mount == config->root_mount)
		return DONE;
	if (!cursor->foreign && cursor->here.dentry == cursor->mount_root) {
		mount = (struct mount *)cursor->here.mount;
		cursor->here.dentry = (__u64)READ(mount, mnt_mountpoint);
		mount = READ(mount, mnt_parent);
		if ((__u64)mount == cursor->here.mount)
			return DONE;
		enter_mount(s, mount);
		return MORE;
	}
	parent = READ(dentry, d_parent);
	cursor->here.dentry = (__u64)parent;
	/* A memfd is its own parent, and has a name that the root of a file system lacks. */
	if (parent == dentry && (cursor->base || cursor->foreign))
		return DONE;
	return prepend(s, READ(dentry, d_name.name), READ(dentry, d_name.len)) || parent == dentry || !parent;
}

STEP climb(__u32 id)
{
	return REPEAT(48, climb_once(id));
}

/* Takes one more byte, from the end, of a name as written. */
STEP unwind_byte(__u32 id)
{
	NEED_SCRATCH;
	struct path_cursor *cursor = &s->op.cursor;
	__u32 at = cursor->name_at, length = cursor->name_end - at;
	bool dots = byte_at(s, at) == '.' && byte_at(s, cursor->name_end - 1) == '.';

	cursor->name_at--;
	if (at > AREA_CHUNK && byte_at(s, at - 1) != '/')
		return MORE;
	cursor->name_end = at - 1;
	if (dots && length == 2)
		cursor->skip++;
	else if (length > dots && prepend(s, text_at(s, at), length))
		return DONE;
	return at <= AREA_CHUNK;
}

STEP unwind(__u32 id)
{
	return REPEAT(65, unwind_byte(id));
}

/* Starts a path with the `length` bytes in AREA_CHUNK, and has the climb begin where they are relative to. */
STEP unwind_name(__u32 id, __u32 length)
{
	NEED_SCRATCH;
	struct task_struct *task = (struct task_struct *)s->op.task;

	if (length && s->text[AREA_CHUNK] == '/')
		s->op.cursor.here = LOCATION(task, fs, root);
	s->op.cursor.name_at = s->op.cursor.name_end = AREA_CHUNK + length;
	return REPEAT(64, unwind(id));
}

/* Builds the path of an object's location, followed by `name_length` bytes of AREA_CHUNK. */
STEP build_path(__u32 id, __u32 side, __u32 name_length)
{
	NEED_SCRATCH;
	struct object *object = object_of(s, side);
	struct path_cursor *cursor = &s->op.cursor;
	__u32 end = side * AREA_SIZE + PATH_LIMIT;
	struct mount *mount;

	*cursor = (struct path_cursor){.here = object->location, .at = end, .floor = end - PATH_LIMIT};
	if (name_length)
		unwind_name(id, name_length);
	mount = (struct mount *)cursor->here.mount;
	object->internal = READ(mount, mnt.mnt_flags) & MNT_INTERNAL;
	if (object->internal) {
		cursor->here.mount = cursor->mount_root = 0;
	} else {
		if ((__u64)READ(mount, mnt_ns) != s->op.mounts)
			refresh_anchors(id);
		enter_mount(s, mount);
	}
	if (!cursor->too_long && REPEAT(48, climb(id)) == MORE)
		cursor->too_long = true;
	if (cursor->at == end)
		*text_at(s, --cursor->at) = '/';
	object->at = cursor->at;
	object->base = cursor->base ?: end;
	object->end = end;
	return cursor->too_long;
}

static __always_inline struct file_key key_of(__u64 address)
{
	struct inode *inode = (struct inode *)address;

	return (struct file_key){READ(inode, i_ino), READ(inode, i_sb, s_dev), READ(inode, i_generation)};
}

#define HOME_SIZE 256

/* A home whose name passes through a symbolic link. `written` ends with a slash, and `real` does not. */
struct home_link {
	__u32 written_size;
	__u32 real_size;
	char written[HOME_SIZE];
	char real[HOME_SIZE];
};

/* Written by the daemon, by serial. */
MAP(home_links, LRU_HASH, __u32, struct home_link, 2 * SESSION_SLOTS);

/* Rewrites the `size` bytes of a name in AREA_CHUNK, if it begins with such a home. Returns its new size. */
STEP respell_home(__u32 id, __u64 name, __u32 size)
{
	struct scratch *s = entry(&scratches, id);
	struct home_link *link = s ? entry(&home_links, s->op.member.serial) : NULL;

	if (!link || size > PATH_LIMIT - HOME_SIZE)
		return size;
#pragma nounroll
	for (__u32 i = 0; i < HOME_SIZE && i < link->written_size; i++)
		if (s->text[AREA_CHUNK + i] != link->written[i])
			return size;

	__u32 real_size = MASKED(link->real_size, HOME_SIZE - 1);

	bpf_probe_read_kernel(&s->text[AREA_CHUNK], HOME_SIZE, link->real);
	long rest = read_user_text(&s->text[AREA_CHUNK + real_size], PATH_LIMIT - HOME_SIZE,
				   (void *)name + link->written_size - 1);

	return rest < 0 ? rest : real_size + rest;
}

/* Fills in an object from its location and name. A path past the limit trips a guard. */
STEP locate(__u32 id, __u32 side)
{
	NEED_SCRATCH;
	struct object *object = object_of(s, side);
	long size = 1;

	if (object->name)
		size = read_user_text(&s->text[AREA_CHUNK], PATH_LIMIT + 1, (void *)object->name);
	if (size > 1 && s->op.stage == STAGE_AFTER)
		size = respell_home(id, object->name, size);
	if (size == 1) {
		struct dentry *dentry = (struct dentry *)object->location.dentry;
		struct inode *inode = READ(dentry, d_inode);

		object->inode = (__u64)inode;
		object->key = key_of(object->inode);
		object->mode = READ(inode, i_mode);
		object->exists = object->mode != 0;
	}
	if (build_path(id, side, size > 0 ? size - 1 : 0) || size < 1)
		s->op.verdict.guard = GUARD_PATH_LIMIT;
	return DONE;
}

/* Makes `length` bytes an object's path, as they are. */
static __always_inline void place_text(struct scratch *s, __u32 side, const void *from, __u32 length)
{
	struct object *object = object_of(s, side);

	object->base = object->at = side * AREA_SIZE;
	object->end = object->at + length;
	copy_text(s, object->at, from, length);
}
