#include "resolve.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "as_caller.h"
#include "proc_self.h"

/* A step's result, besides 0 for "go on" and an errno. */
enum {
	ARRIVED = -1
};

struct walk {
	struct caller *caller;
	unsigned lookup;
	/* Opened when first needed. */
	int root;
	/* Where the walk stands. */
	int here;
	/* What is left of the path. It ends where `path_room` ends, so a link's text can be put before it. */
	char *rest;
	int links;
};

static int open_path(struct walk *walk, int directory, const char *path, int flags, __u64 restrictions)
{
	struct open_how how = {.flags = O_PATH | flags, .resolve = restrictions};

	return CALL_FOR(walk->caller, openat2, directory, (long)path, (long)&how, sizeof(how));
}

/* Returns 0 or an errno. */
static int describe(struct walk *walk, int fd, unsigned mask, struct statx *out)
{
	return -CALL_FOR(walk->caller, statx, fd, (long)"", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, mask,
			 (long)out);
}

static void let_go(struct walk *walk, int fd)
{
	if (fd >= 0 && !is_kept(&walk->caller->starts, fd))
		close(fd);
}

/* `fd` may be a negative errno, which is then returned as an errno. */
static int move_to(struct walk *walk, int fd)
{
	if (fd < 0)
		return -fd;
	let_go(walk, walk->here);
	walk->here = fd;
	return 0;
}

static int root_of(struct walk *walk)
{
	if (walk->root < 0)
		walk->root = open_root(walk->caller);
	return walk->root;
}

static int move_to_root(struct walk *walk)
{
	return root_of(walk) < 0 ? -walk->root : move_to(walk, open_path(walk, walk->root, ".", 0, 0));
}

static int move_up(struct walk *walk)
{
	struct statx here, root;

	if (root_of(walk) < 0)
		return -walk->root;
	int error = describe(walk, walk->here, STATX_INO | STATX_MNT_ID, &here)
			    ?: describe(walk, walk->root, STATX_INO | STATX_MNT_ID, &root);

	if (error)
		return error;
	/* The subvolumes in one btrfs mount share inode numbers. */
	if (here.stx_mnt_id == root.stx_mnt_id && here.stx_dev_minor == root.stx_dev_minor &&
	    here.stx_ino == root.stx_ino)
		return 0;
	return move_to(walk, open_path(walk, walk->here, "..", 0, 0));
}

/*
 * Lets the kernel do all the rest in one call, which serves most paths. Only a lookup that meets no symbolic
 * link means the same to the gate as to the caller, since any link may lead through /proc/self.
 */
static int leap(struct walk *walk)
{
	bool absolute = *walk->rest == '/';

	if (!absolute && strstr(walk->rest, ".."))
		return 0;
	if (absolute && root_of(walk) < 0)
		return -walk->root;
	int fd = open_path(walk, absolute ? walk->root : walk->here, walk->rest,
			   walk->lookup & FOLLOW ? 0 : O_NOFOLLOW, RESOLVE_NO_SYMLINKS | RESOLVE_IN_ROOT);

	if (fd == -ENOENT && !(walk->lookup & MAY_BE_NEW))
		return ENOENT;
	return move_to(walk, fd) ? 0 : ARRIVED;
}

static void prepend(struct walk *walk, const char *text, size_t length)
{
	walk->rest = memcpy(walk->rest - length, text, length);
}

static int begin_path(struct walk *walk)
{
	int result = leap(walk);

	return result || *walk->rest != '/' ? result : move_to_root(walk);
}

/* Follows the symbolic link `link`, which is `name` in the directory where the walk stands. */
static int follow(struct walk *walk, int link, const char *name)
{
	char text[PATH_MAX];
	struct statfs filesystem;
	ssize_t length;

	if (++walk->links > MAX_LINKS)
		return ELOOP;
	if (fstatfs(link, &filesystem))
		return errno;
	bool in_proc = filesystem.f_type == PROC_SUPER_MAGIC;

	if (in_proc && (!strcmp(name, "self") || !strcmp(name, "thread-self"))) {
		length = read_proc_self(walk->caller, walk->here, *name == 't', text);
		if (!length)
			return ESRCH;
	} else {
		int plain = in_proc ? open_path(walk, walk->here, name, 0, RESOLVE_NO_MAGICLINKS) : -1;

		/* A link such as /proc/PID/fd/N leads to one file, whoever follows it and whatever its text
		 * says. */
		if (plain == -ELOOP)
			return move_to(walk, open_path(walk, walk->here, name, 0, 0));
		if (plain >= 0)
			close(plain);
		length = CALL_FOR(walk->caller, readlinkat, link, (long)"", (long)text, sizeof(text));
	}
	if (length <= 0)
		return length ? -length : ENOENT;
	prepend(walk, text, length);
	return begin_path(walk);
}

static int step(struct walk *walk, struct found *found)
{
	char name[NAME_MAX + 1];
	struct statx status;

	walk->rest += strspn(walk->rest, "/");
	size_t length = strcspn(walk->rest, "/");

	if (!length)
		return ARRIVED;
	if (length > NAME_MAX)
		return ENAMETOOLONG;
	*(char *)mempcpy(name, walk->rest, length) = 0;
	walk->rest += length;
	if (!strcmp(name, ".."))
		return move_up(walk);

	bool last = !walk->rest[strspn(walk->rest, "/")];
	int fd = open_path(walk, walk->here, name, O_NOFOLLOW, 0);

	if (fd == -ENOENT && last && walk->lookup & MAY_BE_NEW) {
		strcpy(found->name, name);
		return ARRIVED;
	}
	if (fd < 0 || (!*walk->rest && !(walk->lookup & FOLLOW)))
		return move_to(walk, fd);
	int result = describe(walk, fd, STATX_TYPE, &status);

	if (!result && !S_ISLNK(status.stx_mode))
		return move_to(walk, fd);
	/* A link that is itself a mount may be /proc/self by another name. */
	if (!result)
		result = status.stx_attributes & STATX_ATTR_MOUNT_ROOT ? EXDEV : follow(walk, fd, name);
	close(fd);
	return result;
}

/*
 * Like `leap`, for a caller with the gate's own root, and a path that starts on that root's mount. A lookup
 * that stays on the mount never meets /proc/self, so here the kernel may follow links too.
 */
static int open_on_root_mount(struct walk *walk, const char *path, int flags)
{
	struct open_how how = {.flags = O_PATH | flags, .resolve = RESOLVE_NO_XDEV};
	int fd = syscall(SYS_openat2, *path == '/' ? walk->root : walk->here, path, &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

static int begin_on_root_mount(struct walk *walk)
{
	int fd = open_on_root_mount(walk, walk->rest, walk->lookup & FOLLOW ? 0 : O_NOFOLLOW);
	char *slash = strrchr(walk->rest, '/');

	if (fd != -ENOENT)
		return move_to(walk, fd) ? begin_path(walk) : ARRIVED;
	if (!(walk->lookup & MAY_BE_NEW))
		return ENOENT;
	if (!slash)
		return 0;
	/* The name may be new, so go as far as its directory. */
	*slash = 0;
	fd = open_on_root_mount(walk, walk->rest, 0);
	*slash = '/';
	if (move_to(walk, fd))
		return begin_path(walk);
	walk->rest = slash;
	return 0;
}

/* Takes the first step of a path that is not empty. */
static int set_out(struct walk *walk, int directory)
{
	struct starts *starts = &walk->caller->starts;
	unsigned start = walk->lookup & IN_ROOT ? 0 : compare_starts(starts, walk->caller->tid, directory);

	if (start & SAME_ROOT)
		walk->root = starts->root;
	if (*walk->rest == '/')
		return start & SAME_ROOT ? begin_on_root_mount(walk) : begin_path(walk);

	int error = move_to(walk, start & SAME_DIRECTORY ? starts->directory
							 : open_descriptor(walk->caller, directory));

	if (error || !(start & ON_ROOT_MOUNT))
		return error ?: begin_path(walk);
	if (!(start & SAME_DIRECTORY))
		keep_directory(starts, walk->here);
	return begin_on_root_mount(walk);
}

int resolve(struct caller *caller, int directory, const char *path, unsigned lookup, struct found *found)
{
	struct walk walk = {caller, lookup, .root = -1, .here = -1,
			    caller->path_room + sizeof(caller->path_room)};
	size_t length = strlen(path);

	if (!length && !(lookup & MAY_BE_EMPTY))
		return ENOENT;
	while (lookup & ENTRY && length > 1 && path[length - 1] == '/')
		length--;
	prepend(&walk, "", 1);
	prepend(&walk, path, length);

	if (lookup & IN_ROOT && (walk.root = open_descriptor(caller, directory)) < 0)
		return -walk.root;
	int result = length ? set_out(&walk, directory) : move_to(&walk, open_descriptor(caller, directory));

	while (!result)
		result = step(&walk, found);

	let_go(&walk, walk.root);
	/* A rename's second lookup may replace the directory that is kept. */
	found->fd = walk.here >= 0 && is_kept(&caller->starts, walk.here) ? dup(walk.here) : walk.here;
	if (found->fd < 0 && result == ARRIVED)
		return EMFILE;
	return result == ARRIVED ? 0 : result;
}

int resolve_at(struct caller *caller, int directory, __u64 address, unsigned lookup, struct found *found)
{
	char path[PATH_MAX];
	ssize_t length = read_string(caller, address, path, sizeof(path));

	if (length < 0)
		return EFAULT;
	return length == sizeof(path) ? ENAMETOOLONG : resolve(caller, directory, path, lookup, found);
}

int judge_unresolved(struct caller *caller, int error)
{
	switch (error) {
	case ENOENT:
	case ENOTDIR:
	case ELOOP:
		/* The caller's own lookup fails too, and the kernel knows best with which error. */
		return 0;
	case EFAULT:
	case ENAMETOOLONG:
	case ESRCH:
		/* Not left to the kernel, which takes some memory and some names that the gate cannot. */
		return error;
	case EACCES:
	case EPERM:
	case EIO:
	case ESTALE:
	case ENOTCONN:
	case ECONNABORTED:
	case ETIMEDOUT:
	case EHOSTDOWN:
		/* The file system's own answer. It might give the caller another, so the call does not go on.
		 */
		return error;
	default:
		return ask_for(caller, (struct question){.kind = ASK_OVERSIZE, .subject.fd = -1});
	}
}

struct place place_of(const struct found *found)
{
	return (struct place){.fd = found->fd, .name = *found->name ? (__u64)found->name : 0};
}

void close_found(struct found *found)
{
	if (found->fd >= 0)
		close(found->fd);
}
