/* SPDX-License-Identifier: GPL-2.0 */
/* DNS messages, read from AREA_CHUNK. An answer is in force before the client can see it. */
#pragma once

#include "network/network.h"

#define DNS_HEADER_SIZE 12
#define TYPE_A 1
#define TYPE_AAAA 28
/* A name satisfies an Allow for its TTL and a little more. Refusing rules keep it for longer. */
#define TRUSTED_GRACE_S 2
#define KNOWN_AT_LEAST_S 30
#define KNOWN_GRACE_S 10

static __always_inline __u32 short_at(struct scratch *s, __u32 at)
{
	return byte_at(s, at) << 8 | byte_at(s, at + 1);
}

STEP fold_letter(__u32 id, __u32 at, __u32 end)
{
	NEED_SCRATCH;
	char *letter = text_at(s, at);

	if (at >= end)
		return DONE;
	if (*letter >= 'A' && *letter <= 'Z')
		*letter |= 0x20;
	else if (*letter == '.' || !*letter)
		*letter = '?';
	return MORE;
}

STEP read_label(__u32 id)
{
	NEED_SCRATCH;
	struct dns_cursor *dns = &s->op.dns;
	__u32 size = byte_at(s, dns->label), at = dns->length + (dns->length != 0);

	if (dns->label >= dns->end)
		return DONE;
	if (size >= 0xc0) {
		dns->resume = dns->resume ?: dns->label + 2;
		dns->label = dns->start + (short_at(s, dns->label) & 0x3fff);
		return MORE;
	}
	if (!size) {
		dns->at = dns->resume ?: dns->label + 1;
		dns->broken = false;
		return DONE;
	}
	if (size > 63 || at + size >= HOST_NAME_SIZE)
		return DONE;
	*text_at(s, dns->length) = '.';
	copy_text(s, at, text_at(s, dns->label + 1), size);
	REPEAT(63, fold_letter(id, at + turn, at + size));
	dns->length = at + size;
	dns->label += size + 1;
	return MORE;
}

/* Makes the name at the cursor the subject, in lower case, and moves past it. False if it is malformed. */
STEP read_name(__u32 id)
{
	NEED_SCRATCH;
	struct dns_cursor *dns = &s->op.dns;

	dns->label = dns->at;
	dns->length = dns->resume = 0;
	dns->broken = true;
	REPEAT(160, read_label(id));
	s->op.object[SUBJECT].at = 0;
	s->op.object[SUBJECT].end = dns->broken ? 0 : dns->length;
	return !dns->broken;
}

static __always_inline bool read_question(__u32 id, struct scratch *s)
{
	s->op.dns.at = s->op.dns.start + DNS_HEADER_SIZE;
	return short_at(s, s->op.dns.start + 4) == 1 && read_name(id);
}

/* All that is sent to the DNS port counts as a query. An unreadable one has no name, so no allow-list passes
 * it. */
STEP judge_query(__u32 id)
{
	NEED_SCRATCH;

	next_operation(id);
	s->op.object[SUBJECT].end = 0;
	if (read_question(id, s))
		walk_whole(id, s, START_HOST, 0, s->op.dns.length);
	s->op.spare_taint = s->op.dns.trusted && !(s->op.facts & FACT_CHILD);
	settle(id);
	decide(id, ACTION_RESOLVE);
	conclude(id);
	return s->op.result != 0;
}

STEP is_listed(__u32 id, __u32 index, __u64 hash)
{
	NEED_SCRATCH;

	return index < s->op.dns.names && s->names.name[INDEX(index, HOST_SLOTS)].hash == hash;
}

/* Adds the subject to the chain of names that this answer's addresses go by. */
STEP list_name(__u32 id)
{
	NEED_SCRATCH;
	__u64 hash = path_hash(id, s, SUBJECT);

	if (REPEAT(HOST_SLOTS, is_listed(id, turn, hash)))
		return DONE;
	if (s->op.dns.names < HOST_SLOTS)
		s->op.dns.names++;

	struct host_name *name = &s->names.name[INDEX(s->op.dns.names - 1, HOST_SLOTS)];

	name->hash = hash;
	name->length = s->op.dns.length;
	bpf_probe_read_kernel(name->text, sizeof(name->text), s->text);
	return DONE;
}

/* Stores one name of the chain under the destination's address. It replaces the same name, or else the
 * oldest. */
STEP file_name(__u32 id, __u32 index)
{
	NEED_SCRATCH;
	struct host_key key = host_key_of(s->op.member.serial, s->op.destination.address);
	struct host_names *known = bpf_map_lookup_elem(&hosts, &key);
	struct host_name *name = &s->names.name[INDEX(index, HOST_SLOTS)], *slot;
	__u64 ttl = s->op.dns.ttl, best = 0, stalest = -1;

	if (!known || index >= s->op.dns.names)
		return DONE;
#pragma unroll
	for (int i = 0; i < HOST_SLOTS; i++) {
		__u64 age = known->name[i].hash == name->hash ? 0 : known->name[i].known_until_ns + 1;

		best = age < stalest ? i : best;
		stalest = age < stalest ? age : stalest;
	}
	slot = &known->name[INDEX(best, HOST_SLOTS)];
	if (slot->hash != name->hash)
		bpf_probe_read_kernel(slot, sizeof(*slot), name);
	if (s->op.dns.trusted)
		slot->trusted_until_ns = s->op.now_ns + (ttl + TRUSTED_GRACE_S) * SECOND_NS;
	slot->known_until_ns =
		s->op.now_ns +
		((ttl > KNOWN_AT_LEAST_S ? ttl : KNOWN_AT_LEAST_S) + KNOWN_GRACE_S) * SECOND_NS;
	return MORE;
}

STEP read_record(__u32 id)
{
	NEED_SCRATCH;
	struct dns_cursor *dns = &s->op.dns;
	struct destination *address = &s->op.destination;

	if (!dns->remaining-- || !read_name(id))
		return DONE;

	__u32 type = short_at(s, dns->at), size = short_at(s, dns->at + 8), data = dns->at + 10;
	__u32 ttl = short_at(s, dns->at + 4) << 16 | short_at(s, dns->at + 6);

	if ((dns->at = data + size) > dns->end)
		return DONE;
	list_name(id);
	dns->ttl = ttl < dns->ttl ? ttl : dns->ttl;
	if (type == TYPE_A && size == 4)
		set_ipv4(address, *(__be32 *)text_at(s, data));
	else if (type == TYPE_AAAA && size == 16)
		bpf_probe_read_kernel(address->address, 16, text_at(s, data));
	else
		return MORE;

	struct host_key key = host_key_of(s->op.member.serial, address->address);

	/* Creates the entry if it is missing. The names in `s->names` have no expiry times, so they count as
	 * empty slots. */
	update_map(&hosts, &key, &s->names, BPF_NOEXIST);
	REPEAT(HOST_SLOTS, file_name(id, turn));
	return MORE;
}

STEP learn_answer(__u32 id)
{
	NEED_SCRATCH;
	struct dns_cursor *dns = &s->op.dns;

	if (!(byte_at(s, dns->start + 2) & 0x80) || !read_question(id, s))
		return MORE;
	dns->names = 0;
	dns->ttl = 0x7fffffff;
	dns->remaining = short_at(s, dns->start + 6);
	dns->at += 4;
	list_name(id);
	REPEAT(256, read_record(id));
	s->op.list_size = 0;
	list_add(s, text_at(s, dns->start), dns->end - dns->start);
	send_event(id, EVENT_ANSWER, URGENCY_BULK);
	return MORE;
}

/* Moves to the next message of `size` bytes of payload. Over TCP each has its length in front. */
STEP next_message(__u32 id, __u32 size, __u32 over_tcp)
{
	NEED_SCRATCH;
	struct dns_cursor *dns = &s->op.dns;
	__u32 at = dns->end ?: AREA_CHUNK, end = AREA_CHUNK + size;

	if (at + (over_tcp ? 2 : 0) >= end)
		return false;
	dns->start = over_tcp ? at + 2 : at;
	dns->end = over_tcp && dns->start + short_at(s, at) < end ? dns->start + short_at(s, at) : end;
	return true;
}
