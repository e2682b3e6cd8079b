/* A thread that waits in a filtered system call, and what can be learnt about it. */
#pragma once

#include <limits.h>
#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

#include "shared/question.h"
#include "starts.h"

enum {
	PAGE = 4096,
	CACHED_PAGES = 4,
	/* The kernel's limit on the symbolic links in one lookup. */
	MAX_LINKS = 40,
	MAX_ARGS_SIZE = 128 * 1024,
	MAX_PID_LEVELS = 33,
};

struct caller {
	int listener;
	__u64 notification;
	pid_t tid;
	/* The call, as its own ABI numbers it. */
	int number;
	/* Each 4 or 8. They differ on x32. */
	size_t register_size, pointer_size;
	__u64 args[6];
	/* The address after the call's instruction. */
	__u64 ip;
	/* When the call was refused, if it may be held while a person is asked. Otherwise 0. */
	__u64 held_ns;

	struct {
		bool filled;
		__u64 address;
		char bytes[PAGE];
	} pages[CACHED_PAGES];

	/* Kept from one call to the next. */
	struct starts starts;

	/* Room to work in, kept here because it is too large for a stack. */
	char path_room[(MAX_LINKS + 1) * PATH_MAX];
	char args_room[MAX_ARGS_SIZE + PAGE];
};

/* False if any of the memory cannot be read. */
bool read_memory(struct caller *caller, __u64 address, void *out, size_t size);

/* Reads element `index` of an array of the caller's pointers or longs. */
bool read_word(struct caller *caller, __u64 array, size_t index, __u64 *out);

/* Returns the string's length, `size` if it does not end within `size` bytes, or -1 if it cannot be read. */
ssize_t read_string(struct caller *caller, __u64 address, char *out, size_t size);

/* Opens the caller's descriptor, or its working directory for AT_FDCWD, with O_PATH. Returns -errno on
 * failure. */
int open_descriptor(const struct caller *caller, int fd);
int open_root(const struct caller *caller);

/* Reads the numbers after `label` in a /proc file such as `status`, and returns how many there are. */
int read_numbers(int directory, const char *path, const char *label, pid_t out[MAX_PID_LEVELS]);

/* Asks on the caller's behalf. Returns 0 or EPERM. */
int ask_for(struct caller *caller, struct question question);
