/* Looks a path up as the caller would: in its root, its directories and its mounts. */
#pragma once

#include "caller.h"

enum lookup {
	/* Follow a symbolic link in the last component. */
	FOLLOW = 1,
	/* The call acts on the directory entry, so not even a final slash follows a link. */
	ENTRY = 2,
	/* The last component need not exist. */
	MAY_BE_NEW = 4,
	/* An empty path names the directory descriptor itself. */
	MAY_BE_EMPTY = 8,
	/* The directory descriptor is the root, as with RESOLVE_IN_ROOT. */
	IN_ROOT = 16,
};

struct found {
	/* O_PATH: the file, or its directory if `name` is not empty. */
	int fd;
	char name[NAME_MAX + 1];
};

/* Returns 0 or an errno. `path` is shorter than PATH_MAX. */
int resolve(struct caller *caller, int directory, const char *path, unsigned lookup, struct found *found);

/* The same for a path in the caller's memory. */
int resolve_at(struct caller *caller, int directory, __u64 address, unsigned lookup, struct found *found);

/* What a judge returns for a lookup that ended in `error`. */
int judge_unresolved(struct caller *caller, int error);

struct place place_of(const struct found *found);

/* For `__attribute__((cleanup))`. */
void close_found(struct found *found);
#define FOUND(variable) __attribute__((cleanup(close_found))) struct found variable = {.fd = -1}
