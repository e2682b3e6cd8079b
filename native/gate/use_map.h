#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Runs one command on a BPF map, and returns whether it worked. `out` receives the value or the next key. */
static inline bool use_map(enum bpf_cmd command, int map, const void *key, void *out)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = (__u64)key;
	attr.value = (__u64)out;
	return !syscall(SYS_bpf, command, &attr, sizeof(attr));
}
