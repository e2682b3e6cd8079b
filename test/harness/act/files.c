#include "act.h"

#include <linux/openat2.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

static long write_text(long fd, const char *text)
{
	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		return -1;
	return close(fd);
}

/* Letters: r read, w write, c create, t truncate, p O_PATH, n non-blocking. */
static int open_flags(const char *letters)
{
	int access = strchr(letters, 'w') ? (strchr(letters, 'r') ? O_RDWR : O_WRONLY) : O_RDONLY;

	return access | (strchr(letters, 'c') ? O_CREAT : 0) | (strchr(letters, 't') ? O_TRUNC : 0) |
	       (strchr(letters, 'p') ? O_PATH : 0) | (strchr(letters, 'n') ? O_NONBLOCK : 0);
}

VERB(read, 1)
{
	return print_all(open(arg[0], O_RDONLY));
}

/* write PATH TEXT: appends, and creates the file if need be. */
VERB(write, 2)
{
	return write_text(open(arg[0], O_WRONLY | O_CREAT | O_APPEND, 0644), arg[1]);
}

/* copy FROM TO: the copy is executable. */
VERB(copy, 2)
{
	static char buffer[1 << 16];
	int from = open(arg[0], O_RDONLY);
	int to = from < 0 ? -1 : open(arg[1], O_WRONLY | O_CREAT | O_TRUNC, 0755);
	long size;

	if (to < 0)
		return -1;
	while ((size = read(from, buffer, sizeof(buffer))) > 0)
		if (write(to, buffer, size) != size)
			return -1;
	close(from);
	close(to);
	return size;
}

/* open PATH LETTERS: holds the descriptor. */
VERB(open, 2)
{
	return hold(open(arg[0], open_flags(arg[1]), 0644));
}

VERB(openat2, 2)
{
	struct open_how how = {.flags = open_flags(arg[1]), .mode = strchr(arg[1], 'c') ? 0644 : 0};

	return hold(syscall(SYS_openat2, AT_FDCWD, arg[0], &how, sizeof(how)));
}

/* read_at NAME: below the held directory. */
VERB(read_at, 1)
{
	return print_all(openat(HELD, arg[0], O_RDONLY));
}

VERB(unlink_at, 1)
{
	return unlinkat(HELD, arg[0], 0);
}

/* These four change the held file. */
VERB(append, 1)
{
	return lseek(HELD, 0, SEEK_END) < 0 ? -1 : write(HELD, arg[0], strlen(arg[0]));
}

/* drip TEXT: appends for ever, whether or not that works. */
VERB(drip, 1)
{
	while (lseek(HELD, 0, SEEK_END) >= 0)
		usleep(write(HELD, arg[0], strlen(arg[0])) < 0 ? 200000 : 10000);
	return -1;
}

VERB(ftruncate, 0)
{
	return ftruncate(HELD, 0);
}

/* count TIMES: adds one to its first word, each millisecond, through a mapping. */
VERB(count, 1)
{
	volatile int *word = mmap(NULL, sizeof(*word), PROT_READ | PROT_WRITE, MAP_SHARED, HELD, 0);

	for (int left = atoi(arg[0]); word != MAP_FAILED && left; left--, usleep(1000))
		++*word;
	return word == MAP_FAILED ? -1 : 0;
}

VERB(creat, 1)
{
	return hold(creat(arg[0], 0644));
}

VERB(truncate, 1)
{
	return truncate(arg[0], 0);
}

VERB(mknod, 1)
{
	return mknod(arg[0], S_IFREG | 0644, 0);
}

VERB(mkdir, 1)
{
	return mkdir(arg[0], 0755);
}

VERB(rmdir, 1)
{
	return rmdir(arg[0]);
}

VERB(unlink, 1)
{
	return unlink(arg[0]);
}

/* symlink TARGET NAME */
VERB(symlink, 2)
{
	return symlink(arg[0], arg[1]);
}

/* link EXISTING NAME */
VERB(link, 2)
{
	return link(arg[0], arg[1]);
}

VERB(rename, 2)
{
	return rename(arg[0], arg[1]);
}

VERB(exchange, 2)
{
	return renameat2(AT_FDCWD, arg[0], AT_FDCWD, arg[1], RENAME_EXCHANGE);
}

/* chmod PATH OCTAL */
VERB(chmod, 2)
{
	return chmod(arg[0], strtol(arg[1], NULL, 8));
}

VERB(fchmod, 1)
{
	return fchmod(HELD, strtol(arg[0], NULL, 8));
}

/* Gives the file to the caller, which is all that a user may do. It clears a set-user-ID bit. */
VERB(chown, 1)
{
	return chown(arg[0], getuid(), getgid());
}

VERB(fchown, 0)
{
	return fchown(HELD, getuid(), getgid());
}

VERB(chdir, 1)
{
	return chdir(arg[0]);
}

VERB(print, 1)
{
	return fputs(arg[0], out);
}

static char raced_name[2];

static void *flip_name(void *names)
{
	for (unsigned turn = 0;; turn++)
		*(volatile char *)raced_name = ((char *)names)[turn % 2];
	return NULL;
}

/* race_unlink AB TRIES: unlinks a one-letter name that another thread keeps changing between A and B. */
VERB(race_unlink, 2)
{
	pthread_t thread;

	if ((errno = pthread_create(&thread, NULL, flip_name, arg[0])))
		return -1;
	for (int tries = atoi(arg[1]); tries; tries--)
		if (!unlink(raced_name))
			return 0;
	return -1;
}
