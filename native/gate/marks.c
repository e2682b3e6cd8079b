#include "marks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "arrivals.h"

struct mark {
	dev_t device;
	ino_t inode;
	__u64 mask;
	/* O_PATH, so that the mark can be removed whatever becomes of the file's name. -1 once it is deleted.
	 */
	int fd;
	unsigned users;
};

/* A path that a session wants marked. */
struct named {
	char *path;
	/* The watch on a file's folder, or 0. */
	int folder;
	/* Of what had the name at first, and of what was last put in its place. Either may be NULL. */
	struct mark *first, *latest;
};

struct holder {
	LIST_ENTRY(holder) link;
	__u64 serial;
	/* Later holders have higher numbers. */
	__u64 number;
	/* Until then its request's thread is still adding to it. */
	bool finished;
	size_t count;
	struct named files[];
};

static int group, group_error;
static void *marks;
static LIST_HEAD(, holder) holders;
static __u64 last_number;
/* Holders that may be about to use a watch that nobody else does. */
static unsigned unfinished;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool mark_arrival(int folder, const char *name);

int init_marks(void)
{
	/* A full queue would allow opens unasked. */
	group = fanotify_init(FAN_CLASS_CONTENT | FAN_NONBLOCK | FAN_REPORT_TID | FAN_UNLIMITED_QUEUE |
				      FAN_UNLIMITED_MARKS,
			      O_RDONLY | O_LARGEFILE | O_NONBLOCK);
	group_error = group < 0 ? errno : 0;
	follow_arrivals(mark_arrival);
	return group;
}

static int compare(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

static int apply(const struct mark *mark, unsigned how)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", mark->fd);
	return group_error ?: fanotify_mark(group, how, mark->mask, AT_FDCWD, path) ? errno : 0;
}

static void let_go(struct mark *mark)
{
	tdelete(mark, &marks, compare);
	close(mark->fd);
	mark->fd = -1;
}

static void drop(struct mark *mark)
{
	if (!mark || --mark->users)
		return;
	if (mark->fd >= 0) {
		apply(mark, FAN_MARK_REMOVE);
		let_go(mark);
	}
	free(mark);
}

/* A new entry gets a descriptor of its own. Returns NULL with errno set. */
static struct mark *find_or_add(const struct mark *wanted)
{
	struct mark **entry = tfind(wanted, &marks, compare), *fresh;

	if (entry)
		return *entry;
	if (!(fresh = malloc(sizeof(*fresh))))
		return NULL;
	*fresh = *wanted;
	if ((fresh->fd = dup(wanted->fd)) >= 0 && tsearch(fresh, &marks, compare))
		return fresh;
	if (fresh->fd >= 0)
		close(fresh->fd);
	free(fresh);
	return NULL;
}

/* Sets the mark with the lock let go, since that asks the file system, and even if it is shared, since the
 * watchdog may have flushed it. */
static int share(int fd, const struct stat *status, struct mark **held)
{
	__u64 mask = FAN_OPEN_PERM | (S_ISDIR(status->st_mode) ? FAN_ONDIR | FAN_EVENT_ON_CHILD : 0);
	struct mark wanted = {status->st_dev, status->st_ino, mask, fd}, *mark;

	pthread_mutex_lock(&lock);
	if ((mark = find_or_add(&wanted)))
		mark->users++;
	pthread_mutex_unlock(&lock);
	if (!mark)
		return errno;
	int error = apply(&wanted, FAN_MARK_ADD);

	if (!error) {
		*held = mark;
		return 0;
	}
	pthread_mutex_lock(&lock);
	drop(mark);
	pthread_mutex_unlock(&lock);
	return error;
}

/* A mark's descriptor would keep a pinned program attached after its pin is removed. */
static bool is_pin(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type == BPF_FS_MAGIC;
}

/* Leaves `held` as it is if there is nothing to mark. */
static int add(const char *path, struct mark **held)
{
	struct stat status;
	int fd = open(path, O_PATH | O_NOFOLLOW), error = 0;

	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : errno;
	if (!fstat(fd, &status) && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) && !is_pin(fd))
		error = share(fd, &status, held);
	close(fd);
	return error;
}

/* Drops the session's holders, but for `kept`. */
static void forget(__u64 serial, const struct holder *kept)
{
	for (struct holder *holder = LIST_FIRST(&holders), *next; holder; holder = next) {
		next = LIST_NEXT(holder, link);
		if (holder->serial != serial || holder == kept || !holder->finished)
			continue;
		LIST_REMOVE(holder, link);
		for (struct named *file = holder->files; file < holder->files + holder->count; file++) {
			drop(file->first);
			drop(file->latest);
			free(file->path);
		}
		free(holder);
	}
}

/* The folder is watched first, so that a file which is replaced meanwhile is still marked. */
static int add_named(struct holder *holder, const char *path)
{
	struct named *file = &holder->files[holder->count];
	struct mark *mark = NULL;

	if (!(file->path = strdup(path)))
		return ENOMEM;
	file->folder = watch_folder_of(path);
	pthread_mutex_lock(&lock);
	holder->count++;
	pthread_mutex_unlock(&lock);
	int error = add(path, &mark);

	pthread_mutex_lock(&lock);
	file->first = mark;
	pthread_mutex_unlock(&lock);
	return error;
}

int replace_marks(__u64 serial, char *const *paths, size_t count, const char **failed)
{
	struct holder *holder = calloc(1, sizeof(*holder) + count * sizeof(*holder->files));
	int first_error = 0;

	*failed = "any file";
	if (!holder)
		return ENOMEM;
	pthread_mutex_lock(&lock);
	holder->serial = serial;
	holder->number = ++last_number;
	LIST_INSERT_HEAD(&holders, holder, link);
	unfinished++;
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < count; i++) {
		int error = add_named(holder, paths[i]);

		if (error && !first_error) {
			first_error = error;
			*failed = paths[i];
		}
	}
	pthread_mutex_lock(&lock);
	holder->finished = true;
	unfinished--;
	forget(serial, count ? holder : NULL);
	pthread_mutex_unlock(&lock);
	return first_error;
}

/* In the newest holder whose number is under `*below`, the file of that name. Sets `*below` to that number.
 */
static struct named *find_named(int folder, const char *name, __u64 *below)
{
	for (struct holder *holder = LIST_FIRST(&holders); holder; holder = LIST_NEXT(holder, link)) {
		if (holder->number >= *below)
			continue;
		for (struct named *file = holder->files; file < holder->files + holder->count; file++)
			if (file->folder == folder &&
			    (!name || !strcmp(strrchr(file->path, '/') + 1, name))) {
				*below = holder->number;
				return file;
			}
	}
	return NULL;
}

/* Editors and agents save a file by renaming a new one over it, and a mark stays with the old one. */
static bool mark_arrival(int folder, const char *name)
{
	char path[PATH_MAX];
	struct named *file;

	pthread_mutex_lock(&lock);
	for (__u64 number = -1; (file = find_named(folder, name, &number));) {
		struct mark *mark = NULL;
		__u64 same = number + 1;

		snprintf(path, sizeof(path), "%s", file->path);
		pthread_mutex_unlock(&lock);
		add(path, &mark);
		pthread_mutex_lock(&lock);
		/* The session may have let go of its marks meanwhile. */
		if (!mark || !(file = find_named(folder, name, &same)) || same != number) {
			drop(mark);
			continue;
		}
		drop(file->latest);
		file->latest = mark;
	}
	bool wanted = unfinished || find_named(folder, NULL, &(__u64){-1});

	pthread_mutex_unlock(&lock);
	return wanted;
}

static bool is_deleted(const struct mark *mark)
{
	struct statx status;

	return mark && mark->fd >= 0 &&
	       !statx(mark->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &status) &&
	       !status.stx_nlink;
}

void release_deleted(void)
{
	/* Removing a mark can wait on a file system, and the main thread must not. */
	if (pthread_mutex_trylock(&lock))
		return;
	for (struct holder *holder = LIST_FIRST(&holders); holder; holder = LIST_NEXT(holder, link))
		for (struct named *file = holder->files; file < holder->files + holder->count; file++) {
			if (is_deleted(file->first))
				let_go(file->first);
			if (is_deleted(file->latest))
				let_go(file->latest);
		}
	pthread_mutex_unlock(&lock);
}

void print_marks(FILE *out)
{
	pthread_mutex_lock(&lock);
	for (struct holder *holder = LIST_FIRST(&holders); holder; holder = LIST_NEXT(holder, link))
		fprintf(out, " %llu", holder->serial);
	pthread_mutex_unlock(&lock);
}
