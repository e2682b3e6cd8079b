/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the product's decision code on an operation that the test describes. Nothing is attached. */
#include "processes/exec.h"
#include "network/network.h"

#define SIMULATED_HOSTS 8

/* Each text is a run of `texts`. */
struct text {
	__u32 at;
	__u32 size;
};

struct simulation {
	__u32 action;
	__u32 facts;
	__u32 untrusted;
	__u32 has_address;
	__u32 trusted_hosts;
	struct destination destination;
	struct text path;
	struct text invoked;
	struct text executable;
	struct text script;
	struct text host[SIMULATED_HOSTS];
	__u32 args_size;
	__u64 since_ns[MARKER_COUNT];
	/* The answer. */
	__u32 effect;
	__u32 rule;
	__u32 shadow;
	__u32 signals;
	char texts[32768];
};

MAP(simulations, ARRAY, __u32, struct simulation, 1);

#define NEED_SIMULATION NEED(simulation, given, simulations, 0)

static __always_inline bool place(struct scratch *s, struct simulation *given, __u32 side, struct text *text)
{
	place_text(s, side, &given->texts[MASKED(text->at, 0x3fff)], text->size);
	return text->size;
}

STEP simulate_host(__u32 id, __u32 index)
{
	NEED_SCRATCH;
	NEED_SIMULATION;
	struct text *host = &given->host[MASKED(index, SIMULATED_HOSTS - 1)];

	s->op.distrust = !(given->trusted_hosts >> index & 1);
	if (place(s, given, ACTOR, host))
		walk_whole(id, s, START_HOST, s->op.object[ACTOR].at, s->op.object[ACTOR].end);
	s->op.distrust = false;
	return MORE;
}

STEP simulate_planes(__u32 id)
{
	NEED_SCRATCH;
	NEED_SIMULATION;
	bool has_path = place(s, given, SUBJECT, &given->path);

	if (given->action == ACTION_EXEC) {
		place(s, given, TARGET, &given->invoked);
		match_exec(id, s);
	} else if (given->has_address) {
		s->op.destination = given->destination;
		if (given->action == ACTION_CONNECT)
			normalise(&s->op.destination);
		match_destination(id, given->action);
	} else if (has_path) {
		match_path(id, s, SUBJECT);
	}
	REPEAT(SIMULATED_HOSTS, simulate_host(id, turn));
	return settle(id);
}

SEC("syscall")
int simulate(__u64 *args)
{
	NEED_SIMULATION;
	struct member member = {.serial = 1};
	struct session *session = entry(&sessions, 0);
	__u32 id;
	struct scratch *s = open_case(&id, current_task(), &member, STAGE_BEFORE);

	if (!s || !session)
		return -1;
	/* Far enough from boot for any marker to lie in the past. */
	s->op.now_ns = 1ULL << 60;
	for (int i = 0; i < MARKER_COUNT; i++)
		session->marker[i] = given->since_ns[i] ? s->op.now_ns - (given->since_ns[i] - 1) : 0;
	s->op.facts = given->facts;
	s->op.args.next = *args;
	s->op.args.limit = *args + given->args_size;
	simulate_planes(id);

	s->op.distrust = given->untrusted;
	if (place(s, given, ACTOR, &given->executable))
		walk_path(id, START_BY_FLOATING, ACTOR);
	if (place(s, given, ACTOR, &given->script))
		walk_path(id, START_BY_FLOATING, ACTOR);
	s->op.distrust = false;
	settle_actor(id, s);

	decide(id, given->action);
	given->effect = s->op.verdict.effect;
	given->rule = s->op.verdict.rule;
	given->shadow = s->op.verdict.shadow;
	given->signals = s->op.signals;
	return close_case(s);
}

char LICENSE[] SEC("license") = "GPL";
