#include "inner_ids.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "decision.h"
#include "proc_self.h"

static int ids_of(pid_t tid, pid_t ids[MAX_PID_LEVELS])
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	return read_numbers(AT_FDCWD, path, "NSpid:", ids);
}

/* Whether the thread's pid namespace lies `depth` levels inside the caller's. */
static bool is_within(const struct caller *caller, pid_t tid, int depth)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", tid);
	int namespace = open(path, O_RDONLY);

	for (; namespace >= 0 && depth > 0; depth--) {
		int parent = ioctl(namespace, NS_GET_PARENT);

		close(namespace);
		namespace = parent;
	}
	if (namespace < 0)
		return false;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", namespace);
	bool same = is_callers_pid_namespace(caller, AT_FDCWD, path);

	close(namespace);
	return same;
}

static pid_t thread_known_as(const struct caller *caller, int callers_levels, pid_t pid, pid_t id)
{
	char path[32];
	pid_t ids[MAX_PID_LEVELS], found = 0;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	DIR *threads = opendir(path);

	if (!threads)
		return 0;
	for (struct dirent *entry; !found && (entry = readdir(threads));) {
		pid_t tid = atoi(entry->d_name);
		int depth = ids_of(tid, ids) - callers_levels;

		if (depth >= 0 && ids[callers_levels - 1] == id && is_within(caller, tid, depth))
			found = tid;
	}
	closedir(threads);
	return found;
}

pid_t member_known_as(const struct caller *caller, pid_t id)
{
	pid_t ids[MAX_PID_LEVELS], found = 0;
	int levels = ids_of(caller->tid, ids);
	__u32 pid = 0;

	for (bool more = levels && next_member(NULL, &pid); more && !found; more = next_member(&pid, &pid))
		found = thread_known_as(caller, levels, pid, id);
	return found;
}
