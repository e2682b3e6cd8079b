/* A socket can hold bytes past the end of its session, and of the programs that would refuse them. */
#pragma once

#include <linux/netlink.h>

/*
 * Takes one socket of the kernel's list. If it is a session's and has unsent bytes, runs the program
 * `judge_unsent`, which adds it to the cut sockets if they are refused.
 */
void judge_unsent(int program, const struct nlmsghdr *socket, __u64 cookie);
