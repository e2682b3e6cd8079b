/* SPDX-License-Identifier: GPL-2.0 */
/* Both backends: io_uring submissions are reported. The kernel has one of these two tracepoints. */
#pragma once

#include "decision/case.h"

static __always_inline int observe(struct member *member, __u32 action, __u32 number, __u32 value)
{
	__u32 id;
	struct scratch *s = open_case(&id, current_task(), member, STAGE_OBSERVE);

	if (!s)
		return 0;
	s->op.number = number;
	s->op.value = value;
	judge_plain(id, action);
	return carry_out(close_case(s));
}

static __always_inline int observe_request(struct io_kiocb *request)
{
	struct member *member = current_member();

	if (member)
		observe(member, ACTION_IO_URING, READ(request, opcode), READ(request, opcode));
	return 0;
}

SEC("tp_btf/io_uring_submit_req")
int on_io_uring_req(__u64 *ctx)
{
	return observe_request((struct io_kiocb *)ctx[0]);
}

SEC("tp_btf/io_uring_submit_sqe")
int on_io_uring_sqe(__u64 *ctx)
{
	return observe_request((struct io_kiocb *)ctx[0]);
}
