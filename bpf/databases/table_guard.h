/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Matching the tables that a query names. src/policy/compile/table-guard.ts lays each rule's patterns end to
 * end, a bit for each character, and the text matched is the engine, the operation, a separator and the
 * table.
 */
#pragma once

#include "network/transfer.h"

enum guard_limit {
	/* The bytes below it stand for the engines. */
	GUARD_SEPARATOR = 4,
	OP_SIZE = 32,
	TABLE_SIZE = 128,
	WINDOW_SIZE = 256,
	WORD_FACTOR = 131,
};

/* Written by the session's actor. */
struct table_guard {
	/* The positions that each byte can advance to, and those where any text may follow. */
	struct set accepts[256];
	struct set repeats;
	struct set finals;
	/* For each final position, the rule that refuses; or NO_RULE if it is one that lets the query pass.
	 */
	__u16 rule[RULE_SLOTS];
	__u32 generation;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u32);
	__type(value, struct table_guard);
	__uint(max_entries, SESSION_SLOTS);
} table_guards SEC(".maps");

/* What a word means to the scanners. src/model/query-words.ts lists the words. */
enum word {
	WORD_NAME,
	WORD_FILLER,
	WORD_SELECT,
	WORD_INTO,
	WORD_TABLE,
	WORD_ROWS,
	WORD_FROM,
	WORD_JOIN,
	WORD_USING,
	WORD_UPDATE,
	WORD_COMMAND,
	WORD_CLAUSE,
	WORD_EVENT,
	WORD_IS,
	WORD_DISTINCT,
	WORD_AS,
	/* MongoDB: a stage or option that may name a collection, and the field in which it does. */
	WORD_STAGE,
	WORD_COLLECTION,
	/* MongoDB: a field of a rename, whose value begins with the database. */
	WORD_NAMESPACE,
};

/* By the hash of a word in lower case; MongoDB's begin with a dot. Written by the daemon. */
MAP(words, HASH, __u64, __u32, 128);

struct refusal {
	__u32 generation;
	__u32 rule;
	__u8 engine;
	__u8 op_size;
	__u8 table_size;
	char op[OP_SIZE];
	char table[TABLE_SIZE];
};

/* How far a socket's outgoing bytes have been read. */
struct scan {
	struct record record;
	struct refusal found;
	/* The matcher's state after the operation, and within a table's name. */
	struct set after_op;
	struct set matched;
	__u8 window[WINDOW_SIZE];
	__u32 window_size;
	__u32 next_seq;
	bool refused;
	bool sending;

	/* Zeroed for each message. */
	struct {
		__u64 hash;
		/* A bit for each level of nesting, the innermost lowest: in a list of tables; in a statement.
		 */
		__u64 listing;
		__u64 querying;
		/* Hashes of the text since the last `$`, and of the tag that will close the dollar quote. */
		__u64 tag;
		__u64 closing;
		__u32 comments;
		__u32 mode;
		__u32 position;
		__u32 number;
		/* Bytes of the message after the header, and bytes to pass over before the next that matters.
		 */
		__u32 left;
		__u32 skip;
		__u32 previous;
		__u8 type;
		__u8 quote;
		bool has_op;
		/* The next name is a table's; also if a parenthesis comes first; this name is one. */
		bool expects;
		bool nests;
		bool naming;
		/* The name has ended, and is a table's unless a dot follows. */
		bool named;
		bool dotted;
		bool escapes;
		/* MongoDB: the command is a rename; this part of the value is the database's name. */
		bool renames;
		bool in_database;
	} at;
};

static __always_inline __u8 lower(__u8 byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte + 'a' - 'A' : byte;
}

static __always_inline __u32 meaning_of(__u64 hash)
{
	__u32 *word = bpf_map_lookup_elem(&words, &hash);

	return word ? *word : WORD_NAME;
}

/* Feeds one byte to the matcher. A byte that stands for an engine starts a new match. */
STEP advance(struct scan *scan, __u32 byte)
{
	struct table_guard *guard = scan ? entry(&table_guards, scan->record.serial) : NULL;
	__u64 fresh = byte < GUARD_SEPARATOR ? ~0ULL : 0, stays = byte > GUARD_SEPARATOR ? ~0ULL : 0,
	      carry = 0;

	if (!guard)
		return DONE;

	struct set *accepts = &guard->accepts[MASKED(byte, 255)];

	EACH_WORD(i)
	{
		__u64 word = scan->matched.word[i];

		scan->matched.word[i] = ((word << 1 | carry | fresh) & accepts->word[i]) |
					(word & guard->repeats.word[i] & stays);
		carry = word >> 63;
	}
	return DONE;
}

static __always_inline void begin_op(struct scan *scan)
{
	scan->found.op_size = 0;
	advance(scan, scan->found.engine);
}

static __always_inline void end_op(struct scan *scan)
{
	advance(scan, GUARD_SEPARATOR);
	scan->after_op = scan->matched;
	scan->at.has_op = true;
}

/* After a dot, both the qualified name and its last part can match. */
STEP begin_table(struct scan *scan)
{
	if (!scan)
		return DONE;
	if (!scan->at.dotted) {
		scan->found.table_size = 0;
		scan->matched = (struct set){};
	}
	EACH_WORD(i)
	scan->matched.word[i] |= scan->after_op.word[i];
	scan->at.naming = true;
	return DONE;
}

/* Takes one byte of a word. */
STEP spell(struct scan *scan, __u32 byte)
{
	if (!scan)
		return DONE;
	scan->at.hash = scan->at.hash * WORD_FACTOR + lower(byte);
	if (!scan->at.has_op) {
		if (scan->found.op_size < OP_SIZE)
			scan->found.op[INDEX(scan->found.op_size++, OP_SIZE)] = byte;
	} else if (!scan->at.naming) {
		return DONE;
	} else if (scan->found.table_size < TABLE_SIZE) {
		scan->found.table[INDEX(scan->found.table_size++, TABLE_SIZE)] = byte;
	}
	return advance(scan, byte > GUARD_SEPARATOR ? byte : ' ');
}

/* The first rule that matches the name decides. It calls nothing, since calls nest at most eight deep. */
STEP judge_table(struct scan *scan)
{
	struct table_guard *guard = scan ? entry(&table_guards, scan->record.serial) : NULL;
	__u64 ends = 0, position = 0;

	if (!guard)
		return DONE;
	scan->at.named = scan->at.naming = false;
	EACH_WORD(i)
	{
		if (!ends) {
			ends = scan->matched.word[i] & guard->finals.word[i];
			position = i * 64;
		}
	}
	if (!ends)
		return DONE;
	position += __builtin_popcountll((ends & -ends) - 1);
	scan->found.generation = guard->generation;
	scan->found.rule = guard->rule[INDEX(position, RULE_SLOTS)];
	scan->refused |= scan->found.rule != NO_RULE;
	return DONE;
}

/* Where the next byte of a message stands. */
enum mode {
	MODE_HEADER,
	MODE_REST,
	/* PostgreSQL: the name of a statement that is being prepared. */
	MODE_LABEL,
	MODE_ELEMENT,
	MODE_KEY,
	MODE_SIZE,
	MODE_VALUE,
	/* The rest are in SQL text. */
	MODE_CODE,
	MODE_WORD,
	MODE_QUOTED,
	MODE_ESCAPED,
	MODE_DASH,
	MODE_DASHES,
	MODE_SLASH,
	MODE_LINE_COMMENT,
	MODE_COMMENT_START,
	/* MySQL runs what is in a comment that begins with `!` and a version. */
	MODE_VERSION,
	MODE_COMMENT,
	MODE_COMMENT_STAR,
	MODE_COMMENT_SLASH,
	/* PostgreSQL: in what may be a dollar quote's opening tag; in the string that it quotes. */
	MODE_TAG,
	MODE_DOLLAR_QUOTED,
};
