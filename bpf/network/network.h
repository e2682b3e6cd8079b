/* SPDX-License-Identifier: GPL-2.0 */
/* Judging where a socket sends, and where it listens. */
#pragma once

#include "network/listener.h"
#include "files/provenance.h"

#define HTTPS_PORT 443
#define RUNTIME_CACHE_S 30
#define DNS_PORT 53
#define PROTOCOL_TCP 6
#define PROTOCOL_UDP 17
#define FENCE_SLOTS 4

/* The state under which a destination was allowed. If any of it changes, the socket is judged again. */
struct stamp {
	__u32 generation;
	__u32 epoch;
	__u32 taint;
	__u32 flags;
	__u32 steps;
};

/* Put on a socket when a member makes it, since a packet does not tell which task sent it. */
struct socket_tag {
	struct member member;
	__u64 since_ns;
	/* The id of the rule whose grant let it connect. */
	__u64 granted;
	struct destination destination;
	struct stamp stamp;
	__u32 pid;
	bool refused;
	/* A segment of this TCP socket was refused, so it never sends data again. */
	bool cut;
	/* In another network namespace, where the session can play any name server. */
	bool foreign;
	/* `destination` is where it was allowed to listen. */
	bool listens;
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct socket_tag);
} sockets SEC(".maps");

/* Cut sockets that user space has yet to destroy: by cookie, the process that last used each. */
MAP(cut_sockets, LRU_HASH, __u64, __u32, 16384);

static __always_inline void tag_socket(struct socket_tag *tag, struct member *member)
{
	struct session *session = entry(&sessions, member->slot);

	if (!tag->member.serial)
		tag->foreign = !session || session->network != (__u64)READ(current_task(), nsproxy, net_ns);
	tag->member = *member;
	tag->pid = current_pid();
}

static __always_inline void set_ipv4(struct destination *to, __be32 address)
{
	__u32 *word = (__u32 *)to->address;

	word[0] = word[1] = 0;
	word[2] = bpf_htonl(0xffff);
	word[3] = address;
}

/* From a field of a program's context, which can be read only a word at a time. */
static __always_inline void set_ipv6(struct destination *to, const volatile __u32 *words)
{
#pragma unroll
	for (int i = 0; i < 4; i++)
		((__u32 *)to->address)[i] = words[i];
}

static __always_inline bool is_ipv4(const struct destination *to)
{
	const __u32 *word = (const __u32 *)to->address;

	return !word[0] && !word[1] && word[2] == bpf_htonl(0xffff);
}

static __always_inline bool same_words(const void *a, const void *b, int count)
{
	__u32 differ = 0;

#pragma unroll
	for (int i = 0; i < count; i++)
		differ |= ((const __u32 *)a)[i] ^ ((const __u32 *)b)[i];
	return !differ;
}

/* The kernel sends to loopback what is addressed to 0.0.0.0 or ::. */
static __always_inline void normalise(struct destination *to)
{
	__u32 *word = (__u32 *)to->address;

	if (!word[0] && !word[1] && !word[3] && (!word[2] || is_ipv4(to)))
		word[3] = bpf_htonl(word[2] ? 0x7f000001 : 1);
}

static __always_inline struct host_key host_key_of(__u32 serial, const __u8 *address)
{
	struct host_key key = {serial};

	__builtin_memcpy(key.address, __builtin_assume_aligned(address, 4), sizeof(key.address));
	return key;
}

static __always_inline bool is_resolver(__u32 serial, const struct destination *to)
{
	struct host_key key = {serial};

	if (to->port != DNS_PORT)
		return false;
	bool has_own = bpf_map_lookup_elem(&own_resolvers, &key);

	__builtin_memcpy(key.address, __builtin_assume_aligned(to->address, 4), sizeof(key.address));
	if (has_own)
		return bpf_map_lookup_elem(&own_resolvers, &key);
	key.serial = 0;
	return bpf_map_lookup_elem(&resolvers, &key);
}

/* Whether the agent was launched to use this host name or, if that is 0, the destination's address. */
STEP is_endpoint(__u32 id, __u32 index, __u64 host)
{
	NEED_SCRATCH;
	struct control *control = control_of(&s->op.member);

	if (!control || s->op.facts & FACT_CHILD)
		return false;

	struct endpoint *endpoint = &control->endpoint[MASKED(index, ENDPOINT_SLOTS - 1)];

	if (host || endpoint->host)
		return host == endpoint->host;
	return endpoint->port && same_words(endpoint->address, &s->op.destination, 5);
}

/*
 * Bun, on which several agents run, reuses an address for 30 s whatever its TTL. So for the agent's own HTTPS
 * connections a name is trusted that much longer, or a taint rule would cut it off from its model.
 */
static __always_inline bool is_trusted_name(struct scratch *s, const struct host_name *name)
{
	bool is_own_https = !(s->op.facts & FACT_CHILD) && s->op.destination.port == HTTPS_PORT;
	__u64 grace = is_own_https ? RUNTIME_CACHE_S * SECOND_NS : 0;

	return name->trusted_until_ns > (s->op.as_of_ns > grace ? s->op.as_of_ns - grace : 0);
}

/* Matches one of the names known for the destination: the session's own first, then the hosts file's. */
STEP match_host(__u32 id, __u32 index)
{
	NEED_SCRATCH;
	struct host_key key = host_key_of(s->op.member.serial, s->op.destination.address);
	struct host_names *names;

	if (index < HOST_SLOTS) {
		names = bpf_map_lookup_elem(&hosts, &key);
	} else if (!(names = bpf_map_lookup_elem(&own_hosts, &key))) {
		key.serial = 0;
		names = bpf_map_lookup_elem(&static_hosts, &key);
	}
	if (!names)
		return MORE;

	struct host_name *name = &names->name[INDEX(index % HOST_SLOTS, HOST_SLOTS)];
	__u32 length = MASKED(name->length, HOST_NAME_SIZE - 1);

	if (name->known_until_ns <= s->op.as_of_ns)
		return MORE;
	copy_text(s, AREA_SMALL, name->text, length);
	*text_at(s, AREA_SMALL + length) = 0;
	list_add(s, &s->text[AREA_SMALL], length + 1);
	s->op.distrust = !is_trusted_name(s, name);
	s->op.flags |= s->op.distrust ? FLAG_UNTRUSTED_HOST : 0;
	walk_whole(id, s, START_HOST, AREA_SMALL, AREA_SMALL + length);
	if (!s->op.distrust && REPEAT(ENDPOINT_SLOTS, is_endpoint(id, turn, name->hash)))
		s->op.spare_taint = true;
	s->op.distrust = false;
	return MORE;
}

/* No host name is matched for the address that a socket listens on. */
STEP match_destination(__u32 id, __u32 action)
{
	NEED_SCRATCH;
	struct destination *to = &s->op.destination;
	__u32 size = is_ipv4(to) ? 4 : 16;

	s->op.touched = 0;
	s->text[AREA_SMALL] = size == 4 ? 4 : 6;
	copy_text(s, AREA_SMALL + 1, size == 4 ? &to->address[12] : to->address, size);
	walk_whole(id, s, START_ADDRESS, AREA_SMALL, AREA_SMALL + 1 + size);
	s->text[AREA_SMALL] = to->port >> 8;
	s->text[AREA_SMALL + 1] = to->port;
	walk_whole(id, s, START_PORT, AREA_SMALL, AREA_SMALL + 2);
	if (action == ACTION_CONNECT)
		REPEAT(2 * HOST_SLOTS, match_host(id, turn));
	return settle(id);
}

/* Lets a session reach its name server. The names that it asks for are judged by `resolve` rules. */
STEP spare_resolver(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;
	struct set *open = policy->unconstrained;

	if (!is_resolver(s->op.member.serial, &s->op.destination))
		return DONE;
	EACH_WORD(i)
	s->matched.word[i] &= ~(open[PLANE_ADDRESS].word[i] & open[PLANE_PORT].word[i]);
	s->op.spare_taint |= !(s->op.facts & FACT_CHILD);
	s->op.flags |= FLAG_RESOLVER;
	return DONE;
}

STEP judge_destination(__u32 id, __u32 action)
{
	NEED_SCRATCH;

	s->op.spare_taint = action == ACTION_CONNECT && REPEAT(ENDPOINT_SLOTS, is_endpoint(id, turn, 0));
	match_destination(id, action);
	if (action == ACTION_CONNECT)
		spare_resolver(id);
	decide(id, action);
	place_text(s, SUBJECT, s->op.destination.address, sizeof(s->op.destination.address));
	s->op.form = FORM_ADDRESS;
	s->op.value = s->op.destination.port;
	conclude(id);
	return DONE;
}

/* The member that a tagged socket belongs to, and its task if it still lives. */
static __always_inline struct scratch *open_socket_case(__u32 *id, struct socket_tag *tag, enum stage stage)
{
	__u64 *task = entry(&threads, tag->pid);
	struct scratch *s = open_case(id, (struct task_struct *)(task ? *task : 0), &tag->member, stage);

	if (s)
		s->op.pid = tag->pid;
	return s;
}

static __always_inline bool is_live(struct socket_tag *tag)
{
	struct session *session = entry(&sessions, tag->member.slot);

	return session && session->serial == tag->member.serial;
}

/* Like `judge_address`, by whatever state the session's slot holds. */
static __always_inline int judge_in_slot(struct socket_tag *tag, struct destination *to, __u32 action,
					 bool fresh)
{
	struct session *session = entry(&sessions, tag->member.slot);
	struct control *control = control_of(&tag->member);
	struct settings *config = entry(&settings, 0);
	struct scratch *s;
	__u32 id;

	if (!config || !session)
		return RESULT_REFUSE;
	if (action == ACTION_CONNECT)
		normalise(to);

	struct stamp stamp = {config->generation[INDEX(config->active, GENERATION_SLOTS)],
			      control ? control->epoch : 0, session->taint, tag->member.flags,
			      session->steps};
	bool known =
		!fresh && tag->listens == (action == ACTION_LISTEN) && same_words(to, &tag->destination, 5);

	if (known && !tag->refused && same_words(&stamp, &tag->stamp, 5))
		return 0;
	if (!(s = open_socket_case(&id, tag, known ? STAGE_PREVIEW : STAGE_BEFORE)))
		return overloaded();
	s->op.destination = *to;
	/* A connection keeps the names that it was made under, however long it outlives their TTL. */
	s->op.as_of_ns = known ? tag->since_ns : s->op.now_ns;
	s->op.authority.granted = known ? tag->granted : 0;
	judge_destination(id, action);
	tag->refused = s->op.result & RESULT_REFUSE;
	tag->granted = tag->refused ? 0 : s->op.authority.granted;
	if (!tag->refused) {
		tag->since_ns = s->op.as_of_ns;
		tag->destination = *to;
		tag->listens = action == ACTION_LISTEN;
		tag->stamp = stamp;
	}
	return close_case(s);
}

static __always_inline int last_verdict(struct socket_tag *tag)
{
	return tag->refused ? RESULT_REFUSE : 0;
}

/* Judges a socket's use of an address. Unless the use is `fresh`, an earlier verdict on it may stand. Returns
 * a mask of `enum result`. */
static __always_inline int judge_address(struct socket_tag *tag, struct destination *to, __u32 action,
					 bool fresh)
{
	return is_live(tag) ? judge_in_slot(tag, to, action, fresh) : last_verdict(tag);
}

/* Judges a send or, with `connecting`, a new connection. */
static __always_inline int judge_send(struct socket_tag *tag, struct destination *to, bool connecting)
{
	return judge_address(tag, to, ACTION_CONNECT, connecting);
}

/*
 * Like `judge_send`, for data that was written earlier: a socket can hold it past the end of its session. A
 * free slot keeps its last session's state, so the socket is judged by that once more, and the verdict
 * stands.
 */
static __always_inline int judge_written(struct socket_tag *tag, struct destination *to)
{
	struct session *session = entry(&sessions, tag->member.slot);
	bool has_ended = !is_live(tag);

	if (has_ended && (tag->member.slot == SPARE_SLOT || !session || session->serial))
		return last_verdict(tag);
	int result = judge_in_slot(tag, to, ACTION_CONNECT, false);

	if (has_ended) {
		tag->refused = result & RESULT_REFUSE;
		tag->member.slot = SPARE_SLOT;
	}
	return result;
}

/* Whether some armed rule, other than a fence, refuses connections by something other than a path. */
STEP restricts_network(__u32 id)
{
	NEED_SCRATCH;
	NEED_POLICY;
	__u64 any = 0, fences = 0;

#pragma unroll
	for (int i = 0; i < FENCE_SLOTS; i++)
		fences |= (__u64)(policy->rule[i].flags & RULE_FENCE) / RULE_FENCE << i;
	EACH_WORD(i)
	any |= s->armed.word[i] & (i ? ~0ULL : ~fences) & policy->refusing.word[i] &
	       policy->unconstrained[PLANE_PATH].word[i] &
	       (policy->action[ACTION_CONNECT].word[i] | policy->action[ACTION_RESOLVE].word[i]);
	return any != 0;
}

/* Frames sent through a packet socket pass no hook that could judge them. */
static __always_inline void judge_packet_socket(__u32 id, struct scratch *s)
{
	NAME_RESOURCE(s, "packet socket");
	if (restricts_network(id))
		trip_guard(id, GUARD_PACKET_SOCKET, ACTION_CONNECT);
}

/* Makes a unix socket's address the subject. Returns false if it has none. `holder` has the listener's
 * credentials. */
static __always_inline bool locate_peer(__u32 id, struct scratch *s, struct unix_sock *peer,
					struct sock *holder)
{
	struct unix_address *address = READ(peer, addr);

	s->op.form = FORM_UNIX;
	if (READ(peer, path.dentry)) {
		s->op.object[SUBJECT].location = LOCATION(peer, path);
		locate(id, SUBJECT);
		learn_file(id, SUBJECT);
		learn_listener(id, (__u64)READ(holder, sk_peer_pid));
	} else if (address) {
		char *name = (char *)address + bpf_core_field_offset(struct unix_address, name);

		place_text(s, SUBJECT, name + sizeof(short), MASKED(READ(address, len) - sizeof(short), 127));
		s->text[0] = '@';
	}
	return address != NULL;
}
