/* SPDX-License-Identifier: GPL-2.0 */
/* Stops a database query that names a denied table. The scan keeps its place from one send to the next. */
#pragma once

#include "databases/bson.h"
#include "databases/sql.h"

#define MYSQL_QUERY 3
#define MYSQL_PREPARE 0x16
#define MONGO_MESSAGE 2013
#define MONGO_OPCODE_END 16
#define MONGO_SECTION_AT 20
#define MONGO_BODY_AT 25
/* One send is read in two nested loops, each of this many turns. */
#define WINDOW_ROUNDS 128

/* The same bytes are seen in the system call and then, over TCP, as packets. Each route has a scan of its
 * own. */
enum route {
	ROUTE_CALL,
	ROUTE_PACKET
};

/* By the socket's cookie and the route. */
MAP(scans, LRU_HASH, struct stream_key, struct scan, 2048);
MAP(blank_scan, ARRAY, __u32, struct scan, 1);

static __always_inline bool is_cut(__u64 cookie)
{
	struct stream_key key = {cookie, 0, ROUTE_PACKET};
	struct scan *scan = bpf_map_lookup_elem(&scans, &key);

	return scan && scan->refused;
}

static __always_inline void begin_message(struct scan *scan)
{
	__builtin_memset(&scan->at, 0, sizeof(scan->at));
}

/* A type, which the first message lacks, and a length that counts itself. */
static __always_inline void take_postgres_header(struct scan *scan, __u32 byte, __u32 position)
{
	if (!position) {
		scan->at.type = byte;
		scan->at.position += !byte;
		return;
	}
	scan->at.number = scan->at.number << 8 | byte;
	if (position < 4)
		return;
	scan->at.left = scan->at.number - 4;
	scan->at.mode = scan->at.type == 'Q' ? MODE_CODE : scan->at.type == 'P' ? MODE_LABEL : MODE_REST;
}

/* Three bytes of length, a sequence number, and the command. */
static __always_inline void take_mysql_header(struct scan *scan, __u32 byte, __u32 position)
{
	if (position < 3) {
		scan->at.number |= byte << 8 * position;
	} else if (position == 3) {
		scan->at.type = byte;
		scan->at.mode = scan->at.number ? MODE_HEADER : MODE_REST;
	} else {
		scan->at.left = scan->at.number - 1;
		scan->at.mode = !scan->at.type && (byte == MYSQL_QUERY || byte == MYSQL_PREPARE) ? MODE_CODE
												 : MODE_REST;
	}
}

/* A length, two ids, the opcode and flags. Then sections, each with its kind and size; the command's kind is
 * 0. */
static __always_inline void take_mongo_header(struct scan *scan, __u32 byte, __u32 position)
{
	scan->at.number = scan->at.number >> 8 | byte << 24;
	if (position == 3) {
		scan->at.left = scan->at.number - 4;
	} else if (position == MONGO_OPCODE_END - 1 && scan->at.number != MONGO_MESSAGE) {
		scan->at.mode = MODE_REST;
	} else if (position == MONGO_SECTION_AT) {
		scan->at.type = byte;
	} else if (position == MONGO_BODY_AT - 1 && scan->at.type) {
		scan->at.skip = scan->at.number - 4;
		scan->at.position = MONGO_SECTION_AT;
	} else if (position == MONGO_BODY_AT - 1) {
		scan->at.mode = MODE_ELEMENT;
	}
}

STEP take_header(struct scan *scan, __u32 byte)
{
	if (!scan)
		return DONE;
	if (scan->found.engine == ENGINE_POSTGRES)
		take_postgres_header(scan, byte, scan->at.position++);
	else if (scan->found.engine == ENGINE_MYSQL)
		take_mysql_header(scan, byte, scan->at.position++);
	else
		take_mongo_header(scan, byte, scan->at.position++);
	return DONE;
}

STEP take_byte(struct scan *scan, __u32 index)
{
	if (!scan || index >= scan->window_size || scan->refused)
		return DONE;

	__u32 byte = scan->window[MASKED(index, WINDOW_SIZE - 1)], mode = scan->at.mode;

	scan->at.left -= scan->at.left != 0;
	if (scan->at.skip)
		scan->at.skip--;
	else if (mode == MODE_HEADER)
		take_header(scan, byte);
	else if (mode == MODE_LABEL)
		scan->at.mode = byte ? MODE_LABEL : MODE_CODE;
	else if (mode >= MODE_CODE && !byte && scan->found.engine == ENGINE_POSTGRES)
		end_sql(scan);
	else if (mode >= MODE_CODE)
		take_sql(scan, byte);
	else if (mode != MODE_REST)
		take_bson(scan, byte);
	if (!scan->at.left && scan->at.mode != MODE_HEADER) {
		end_sql(scan);
		begin_message(scan);
	}
	return MORE;
}

/* A call that sent only part of its bytes puts the scan out of step, until a send begins like a query. */
STEP starts_query(struct scan *scan)
{
	if (!scan || scan->window_size < 5)
		return false;

	__u8 *head = scan->window;

	if (scan->found.engine == ENGINE_POSTGRES)
		return (head[0] == 'Q' || head[0] == 'P') && !head[1] && (head[2] | head[3] | head[4]);
	if (scan->found.engine == ENGINE_MYSQL)
		return (head[0] | head[1] | head[2]) && !head[3] &&
		       (head[4] == MYSQL_QUERY || head[4] == MYSQL_PREPARE);
	return scan->window_size >= MONGO_OPCODE_END && *(__u64 *)&head[8] == (__u64)MONGO_MESSAGE << 32;
}

/* Returns how many of the `available` bytes are dealt with, which may be more than the window holds. */
static __always_inline __u32 scan_window(struct scan *scan, __u32 available)
{
	if (!scan->sending && starts_query(scan))
		begin_message(scan);
	scan->sending = true;

	__u32 idle =
		scan->at.mode == MODE_REST || scan->at.skip > scan->at.left ? scan->at.left : scan->at.skip;

	/* The message's last byte is always read, since that is what ends it. */
	if (idle > WINDOW_SIZE) {
		idle = idle - 1 < available ? idle - 1 : available;
		scan->at.left -= idle;
		scan->at.skip -= scan->at.skip ? idle : 0;
		return idle;
	}
	REPEAT(WINDOW_SIZE, take_byte(scan, turn));
	return scan->window_size;
}

static __always_inline struct scan *open_scan(__u64 cookie, __u32 route, struct member *member, __u32 pid)
{
	struct stream_key key = {cookie, 0, route};
	struct scan *scan = bpf_map_lookup_elem(&scans, &key), *blank = entry(&blank_scan, 0);

	if (!scan && blank) {
		update_map(&scans, &key, blank, BPF_NOEXIST);
		scan = bpf_map_lookup_elem(&scans, &key);
	}
	if (scan) {
		scan->record.slot = member->slot;
		scan->record.serial = member->serial;
		scan->record.pid = pid;
		scan->record.stream = cookie;
		scan->sending = false;
	}
	return scan;
}

STEP send_refusal(struct scan *scan)
{
	if (!scan)
		return DONE;
	scan->record.time_ns = bpf_ktime_get_ns();
	scan->record.type = RECORD_REFUSAL;
	scan->record.size = scan->record.room = sizeof(scan->found);
	bpf_ringbuf_output(&plaintext, &scan->record, sizeof(scan->record) + sizeof(scan->found), 0);
	return DONE;
}

static __always_inline __u64 window_for(struct scan *scan, __u64 available)
{
	scan->window_size = available < WINDOW_SIZE ? available : WINDOW_SIZE;
	return MASKED(scan->window_size - 1, WINDOW_SIZE - 1) + 1;
}

STEP scan_packet_window(struct __sk_buff *skb, struct scan *scan, __u32 *at)
{
	if (!scan || !at || scan->refused || *at >= skb->len)
		return DONE;
	bpf_skb_load_bytes(skb, *at, scan->window, window_for(scan, skb->len - *at));
	*at += scan_window(scan, skb->len - *at);
	return MORE;
}

STEP scan_packet_windows(struct __sk_buff *skb, struct scan *scan, __u32 *at)
{
	return REPEAT(48, scan_packet_window(skb, scan, at));
}

/* Whether to drop a TCP segment. TCP would send it again, so the socket carries no data from then on. */
static __always_inline bool cuts_query(struct __sk_buff *skb, struct socket_tag *tag, struct destination *to,
				       __u32 payload, __u32 seq)
{
	__u32 engine = engine_on_port(to->port), end = seq + skb->len - payload;
	struct scan *scan;

	if (tag->cut || !engine || !entry(&table_guards, tag->member.serial))
		return tag->cut;
	if (!(scan = open_scan(bpf_get_socket_cookie(skb), ROUTE_PACKET, &tag->member, tag->pid)))
		return false;
	/* Bytes that are sent again have been read before. */
	if (scan->found.engine && (int)(scan->next_seq - seq) > 0)
		payload += scan->next_seq - seq;
	if (payload >= skb->len)
		return false;
	scan->found.engine = engine;
	scan->next_seq = end;
	REPEAT(48, scan_packet_windows(skb, scan, &payload));
	if (!scan->refused)
		return false;
	scan->record.peer.port = to->port;
	__builtin_memcpy(scan->record.peer.name, to->address, sizeof(to->address));
	send_refusal(scan);
	return tag->cut = true;
}

STEP scan_call_window(struct scan *scan, struct transfer *transfer)
{
	if (!scan || !transfer || scan->refused || !has_buffer(transfer))
		return DONE;
	if (!transfer->size)
		return MORE;
	if (bpf_probe_read_user(scan->window, window_for(scan, transfer->size), (void *)transfer->address))
		return DONE;

	__u32 taken = scan_window(scan, transfer->size >> 31 ? ~0U >> 1 : transfer->size);

	transfer->address += taken;
	transfer->size -= taken;
	return MORE;
}

STEP scan_call_windows(struct scan *scan, struct transfer *transfer)
{
	return REPEAT(WINDOW_ROUNDS, scan_call_window(scan, transfer));
}
