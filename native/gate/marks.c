#include "marks.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/fanotify.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

struct mark {
	dev_t device;
	ino_t inode;
	__u64 mask;
	/* O_PATH, so that the mark can be removed whatever becomes of the file's name. -1 once it is deleted.
	 */
	int fd;
	unsigned users;
};

struct holder {
	LIST_ENTRY(holder) link;
	__u64 serial;
	size_t count;
	struct mark *marks[];
};

static int group, group_error;
static void *marks;
static LIST_HEAD(, holder) holders;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int init_marks(void)
{
	/* A full queue would allow opens unasked. */
	group = fanotify_init(FAN_CLASS_CONTENT | FAN_NONBLOCK | FAN_REPORT_TID | FAN_UNLIMITED_QUEUE |
				      FAN_UNLIMITED_MARKS,
			      O_RDONLY | O_LARGEFILE | O_NONBLOCK);
	group_error = group < 0 ? errno : 0;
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
	if (--mark->users)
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
static int share(struct holder *holder, int fd, const struct stat *status)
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
		holder->marks[holder->count++] = mark;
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

static int add(struct holder *holder, const char *path)
{
	struct stat status;
	int fd = open(path, O_PATH | O_NOFOLLOW), error = 0;

	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : errno;
	if (!fstat(fd, &status) && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) && !is_pin(fd))
		error = share(holder, fd, &status);
	close(fd);
	return error;
}

static void forget(__u64 serial)
{
	struct holder *holder = LIST_FIRST(&holders);

	while (holder && holder->serial != serial)
		holder = LIST_NEXT(holder, link);
	if (!holder)
		return;
	LIST_REMOVE(holder, link);
	while (holder->count)
		drop(holder->marks[--holder->count]);
	free(holder);
}

int replace_marks(__u64 serial, char *const *paths, size_t count, const char **failed)
{
	struct holder *holder = calloc(1, sizeof(*holder) + count * sizeof(*holder->marks));
	int first_error = 0;

	*failed = "any file";
	if (!holder)
		return ENOMEM;
	holder->serial = serial;
	for (size_t i = 0; i < count; i++) {
		int error = add(holder, paths[i]);

		if (error && !first_error) {
			first_error = error;
			*failed = paths[i];
		}
	}
	pthread_mutex_lock(&lock);
	forget(serial);
	if (holder->count)
		LIST_INSERT_HEAD(&holders, holder, link);
	else
		free(holder);
	pthread_mutex_unlock(&lock);
	return first_error;
}

static bool is_deleted(const struct mark *mark)
{
	struct statx status;

	return mark->fd >= 0 &&
	       !statx(mark->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &status) &&
	       !status.stx_nlink;
}

void release_deleted(void)
{
	/* Removing a mark can wait on a file system, and the main thread must not. */
	if (pthread_mutex_trylock(&lock))
		return;
	for (struct holder *holder = LIST_FIRST(&holders); holder; holder = LIST_NEXT(holder, link))
		for (size_t i = 0; i < holder->count; i++)
			if (is_deleted(holder->marks[i]))
				let_go(holder->marks[i]);
	pthread_mutex_unlock(&lock);
}

void print_marks(FILE *out)
{
	pthread_mutex_lock(&lock);
	for (struct holder *holder = LIST_FIRST(&holders); holder; holder = LIST_NEXT(holder, link))
		fprintf(out, " %llu", holder->serial);
	pthread_mutex_unlock(&lock);
}
