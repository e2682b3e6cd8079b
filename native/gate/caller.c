#include "caller.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "decision.h"
#include "seccomp_abi.h"

/* The caller's bytes from `address` to the end of its page, at most `*size` of them. */
static const char *bytes_at(struct caller *caller, __u64 address, size_t *size)
{
	size_t offset = address % PAGE;
	typeof(*caller->pages) *page = &caller->pages[address / PAGE % CACHED_PAGES];

	if (!page->filled || page->address != address - offset) {
		page->address = address - offset;
		struct iovec local = {page->bytes, PAGE}, remote = {(void *)page->address, PAGE};

		page->filled = process_vm_readv(caller->tid, &local, 1, &remote, 1, 0) == PAGE;
	}
	if (*size > PAGE - offset)
		*size = PAGE - offset;
	return page->filled ? page->bytes + offset : NULL;
}

bool read_memory(struct caller *caller, __u64 address, void *out, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = size - done;
		const char *bytes = bytes_at(caller, address + done, &part);

		if (!bytes)
			return false;
		memcpy((char *)out + done, bytes, part);
	}
	return true;
}

bool read_word(struct caller *caller, __u64 array, size_t index, __u64 *out)
{
	*out = 0;
	return read_memory(caller, array + index * caller->pointer_size, out, caller->pointer_size);
}

ssize_t read_string(struct caller *caller, __u64 address, char *out, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = size - done;
		const char *bytes = bytes_at(caller, address + done, &part);

		if (!bytes)
			return -1;
		char *end = memccpy(out + done, bytes, 0, part);

		if (end)
			return end - 1 - out;
	}
	return size;
}

static int open_link(const char *path)
{
	int fd = open(path, O_PATH);

	return fd < 0 ? -errno : fd;
}

int open_descriptor(const struct caller *caller, int fd)
{
	char path[48];

	if (fd == AT_FDCWD)
		snprintf(path, sizeof(path), "/proc/%d/cwd", caller->tid);
	else
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", caller->tid, fd);
	return open_link(path);
}

int open_root(const struct caller *caller)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", caller->tid);
	return open_link(path);
}

int read_numbers(int directory, const char *path, const char *label, pid_t out[MAX_PID_LEVELS])
{
	/* In the caller's procfs, anything may have been mounted over the file. */
	struct open_how how = {.flags = O_RDONLY,
			       .resolve = directory == AT_FDCWD ? 0 : RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS};
	int fd = syscall(SYS_openat2, directory, path, &how, sizeof(how)), count = 0;
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char *line = NULL, *end;
	size_t room = 0;

	if (!file) {
		if (fd >= 0)
			close(fd);
		return 0;
	}
	while (!count && getline(&line, &room, file) > 0) {
		if (strncmp(line, label, strlen(label)))
			continue;
		for (char *cursor = line + strlen(label); count < MAX_PID_LEVELS; cursor = end, count++) {
			out[count] = strtol(cursor, &end, 10);
			if (end == cursor)
				break;
		}
	}
	free(line);
	fclose(file);
	return count;
}

int ask_for(struct caller *caller, struct question question)
{
	/* If the caller has gone, its id may be someone else's by now. */
	if (ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &caller->notification))
		return EPERM;
	question.tid = caller->tid;
	int answer = ask(&question);

	caller->held_ns = answer == ANSWER_HOLD ? question.held_ns : 0;
	return refuses(answer) ? EPERM : 0;
}
