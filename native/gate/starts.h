/*
 * The directories that lookups start from. Opening one through /proc costs more than the lookup itself, so a
 * worker keeps two open, and asks the kernel for each call whether they are the caller's.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* O_PATH descriptors, or -1. */
struct starts {
	/* The gate's own. */
	int root;
	/* The last one used. It is on the root's mount, since holding it would keep any other from
	 * unmounting. */
	int directory;
};

struct starts open_starts(void);
void close_starts(const struct starts *starts);

/* Returns a mask of `enum likeness` for the thread's descriptor `directory`, which may be AT_FDCWD. */
unsigned compare_starts(const struct starts *starts, pid_t tid, int directory);

/* Takes over `fd` in place of the last directory. */
void keep_directory(struct starts *starts, int fd);
bool is_kept(const struct starts *starts, int fd);
