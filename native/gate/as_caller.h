/* Some file systems refuse root what they allow their user: a user's own FUSE mount, and root-squashed NFS.
 */
#pragma once

#include "caller.h"

/*
 * Makes a system call and, if that is refused, makes it again under the caller's ids and in its user
 * namespace. Returns its result or -errno.
 */
long call_for(const struct caller *caller, long number, const long args[5]);

#define CALL_FOR(caller, name, ...) call_for(caller, SYS_##name, (long[5]){__VA_ARGS__})
