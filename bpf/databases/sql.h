/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the names in SQL text that stand where a table does, a byte at a time. */
#pragma once

#include "databases/table_guard.h"

static __always_inline bool is_letter(__u8 byte)
{
	return (__u8)((byte | ' ') - 'a') < 26 || byte == '_' || byte >= 0x80;
}

static __always_inline void expect_table(struct scan *scan, bool listing, bool nests)
{
	scan->at.expects = true;
	scan->at.nests = nests;
	scan->at.listing |= listing;
}

/* Follows the statement's outline. A FROM counts only in a query, which `EXTRACT(day FROM column)` is not. */
STEP take_keyword(struct scan *scan, __u32 word, __u32 is_first)
{
	if (!scan)
		return DONE;

	__u32 previous = scan->at.previous;

	scan->at.previous =
		word == WORD_DISTINCT && previous != WORD_IS && previous != WORD_FILLER ? WORD_NAME : word;
	if (word == WORD_FILLER)
		return DONE;
	scan->at.expects = false;
	scan->at.querying |= is_first || word == WORD_SELECT || word == WORD_UPDATE;
	if (word == WORD_SELECT || word == WORD_ROWS || word == WORD_CLAUSE || word == WORD_UPDATE)
		scan->at.listing &= ~1ULL;
	if (word == WORD_JOIN || (word == WORD_FROM && scan->at.querying & 1 && previous != WORD_DISTINCT))
		expect_table(scan, true, true);
	else if (word == WORD_TABLE || (word == WORD_COMMAND && is_first))
		expect_table(scan, true, false);
	else if (word == WORD_UPDATE && previous != WORD_EVENT)
		expect_table(scan, true, true);
	else if (word == WORD_INTO || (word == WORD_USING && scan->at.listing & 1))
		expect_table(scan, false, false);
	return DONE;
}

STEP begin_word(struct scan *scan)
{
	if (!scan)
		return DONE;
	if (scan->at.named)
		judge_table(scan);
	scan->at.hash = 0;
	if (scan->refused)
		return DONE;
	if (!scan->at.has_op)
		begin_op(scan);
	else if (scan->at.expects)
		begin_table(scan);
	return DONE;
}

STEP end_word(struct scan *scan, __u32 quoted)
{
	if (!scan)
		return DONE;

	__u32 word = quoted || scan->at.dotted ? WORD_NAME : meaning_of(scan->at.hash);
	bool is_first = !scan->at.has_op;

	if (is_first)
		end_op(scan);
	/* Where a table must come, only a few keywords can stand in its place. */
	if (scan->at.naming && (word == WORD_NAME || word > WORD_ROWS)) {
		scan->at.named = true;
		word = WORD_NAME;
	}
	scan->at.naming = scan->at.dotted = false;
	scan->at.mode = MODE_CODE;
	return take_keyword(scan, word, is_first);
}

STEP take_mark(struct scan *scan, __u32 byte)
{
	if (!scan)
		return DONE;

	bool nests = scan->at.expects && scan->at.nests;

	scan->at.previous = WORD_NAME;
	scan->at.dotted = byte == '.';
	if (scan->at.dotted && scan->at.named) {
		scan->at.named = false;
		scan->at.expects = scan->at.naming = true;
		return spell(scan, '.');
	}
	if (scan->at.named)
		judge_table(scan);
	scan->at.expects = scan->at.naming = false;
	if (byte == '(' || byte == '[') {
		scan->at.listing = scan->at.listing << 1 | nests;
		scan->at.querying <<= 1;
		scan->at.expects = nests;
	} else if (byte == ')' || byte == ']') {
		scan->at.listing >>= 1;
		scan->at.querying >>= 1;
	} else if (byte == ',' && scan->at.listing & 1) {
		expect_table(scan, true, true);
	} else if (byte == ';') {
		scan->at.listing = scan->at.querying = scan->at.has_op = 0;
	}
	return DONE;
}

/* A byte between tokens. */
STEP take_code(struct scan *scan, __u32 byte)
{
	if (!scan)
		return DONE;

	bool mysql = scan->found.engine == ENGINE_MYSQL;

	scan->at.mode = MODE_CODE;
	if (byte == '\'' || byte == '"' || (byte == '`' && mysql)) {
		scan->at.escapes = mysql ? byte != '`' : byte == '\'' && scan->at.hash == 'e';
		if (byte == '\'')
			take_mark(scan, byte);
		else
			begin_word(scan);
		scan->at.quote = byte;
		scan->at.mode = MODE_QUOTED;
	} else if (is_letter(byte) || (byte - '0' <= 9 && scan->at.expects)) {
		begin_word(scan);
		scan->at.mode = MODE_WORD;
		if (!scan->refused)
			spell(scan, byte);
	} else if (byte == '-' || byte == '/') {
		scan->at.mode = byte == '-' ? MODE_DASH : MODE_SLASH;
	} else if (byte == '$' && !mysql && !scan->at.closing) {
		scan->at.mode = MODE_TAG;
	} else if (byte == '#' && mysql) {
		scan->at.mode = MODE_LINE_COMMENT;
	} else if (byte == '*' && scan->at.expects) {
		/* It ends a MySQL comment that holds code. */
		return DONE;
	} else if (byte > ' ' && byte - '0' > 9) {
		take_mark(scan, byte);
		/* In `1. FROM`, the dot ends a number. */
		scan->at.dotted &= scan->at.hash != 0;
		scan->at.hash = 0;
	} else if (byte > ' ') {
		scan->at.hash = scan->at.previous = 0;
	}
	return DONE;
}

STEP take_quoted(struct scan *scan, __u32 byte)
{
	if (!scan)
		return DONE;
	if (byte == '\\' && scan->at.escapes)
		scan->at.mode = MODE_ESCAPED;
	else if (byte == scan->at.quote && byte == '\'')
		scan->at.mode = MODE_CODE;
	else if (byte == scan->at.quote)
		end_word(scan, true);
	else if (scan->at.quote != '\'')
		spell(scan, byte);
	return DONE;
}

/* PostgreSQL's comments nest. */
STEP take_comment(struct scan *scan, __u32 byte)
{
	if (!scan)
		return DONE;
	if (byte == '/' && scan->at.mode == MODE_COMMENT_STAR) {
		scan->at.mode = scan->at.comments ? MODE_COMMENT : MODE_CODE;
		scan->at.comments -= scan->at.comments != 0;
	} else if (byte == '*' && scan->at.mode == MODE_COMMENT_SLASH) {
		scan->at.mode = MODE_COMMENT;
		scan->at.comments++;
	} else if (byte == '/' && scan->found.engine == ENGINE_POSTGRES) {
		scan->at.mode = MODE_COMMENT_SLASH;
	} else {
		scan->at.mode = byte == '*' ? MODE_COMMENT_STAR : MODE_COMMENT;
	}
	return DONE;
}

/*
 * Follows PostgreSQL's dollar quotes, and returns whether the byte opens or closes one. After DO or AS they
 * hold statements, which are read as any others.
 */
STEP take_dollar(struct scan *scan, __u32 byte)
{
	if (!scan)
		return false;

	__u64 tag = scan->at.tag;
	__u32 mode = scan->at.mode, previous = scan->at.previous;

	scan->at.tag = byte == '$' ? 1 : tag * WORD_FACTOR + byte;
	if (byte != '$')
		return false;
	if (mode == MODE_TAG) {
		bool is_code = previous == WORD_EVENT || previous == WORD_AS;

		scan->at.closing = tag;
		take_mark(scan, is_code ? ';' : byte);
		scan->at.mode = is_code ? MODE_CODE : MODE_DOLLAR_QUOTED;
	} else if (tag && tag == scan->at.closing) {
		scan->at.closing = scan->at.comments = 0;
		take_mark(scan, byte);
		scan->at.mode = MODE_CODE;
	} else {
		return false;
	}
	scan->at.tag = 0;
	return true;
}

static __always_inline int take_sql(struct scan *scan, __u32 byte)
{
	bool mysql = scan->found.engine == ENGINE_MYSQL;

	if (!mysql && take_dollar(scan, byte))
		return DONE;
	switch (scan->at.mode) {
	case MODE_WORD:
		if (is_letter(byte) || byte - '0' <= 9 || (byte == '$' && !scan->at.closing))
			return spell(scan, byte);
		end_word(scan, false);
		break;
	case MODE_QUOTED:
		return take_quoted(scan, byte);
	case MODE_ESCAPED:
		scan->at.mode = MODE_QUOTED;
		return DONE;
	case MODE_DASH:
		if (byte != '-')
			break;
		scan->at.mode = mysql ? MODE_DASHES : MODE_LINE_COMMENT;
		return DONE;
	case MODE_DASHES:
		if (byte > ' ')
			break;
		/* fall through */
	case MODE_LINE_COMMENT:
		scan->at.mode = byte == '\n' || (byte == '\r' && !mysql) ? MODE_CODE : MODE_LINE_COMMENT;
		return DONE;
	case MODE_SLASH:
		if (byte != '*')
			break;
		scan->at.mode = mysql ? MODE_COMMENT_START : MODE_COMMENT;
		return DONE;
	case MODE_VERSION:
		if (byte - '0' > 9)
			break;
		return DONE;
	case MODE_COMMENT_START:
		if (byte == '!' || byte == 'M') {
			scan->at.mode = byte == '!' ? MODE_VERSION : MODE_COMMENT_START;
			return DONE;
		}
		/* fall through */
	case MODE_COMMENT:
	case MODE_COMMENT_STAR:
	case MODE_COMMENT_SLASH:
		return take_comment(scan, byte);
	case MODE_TAG:
		/* `$1` is a parameter. */
		if (is_letter(byte) || (byte - '0' <= 9 && scan->at.tag != WORD_FACTOR + byte))
			return DONE;
		break;
	case MODE_DOLLAR_QUOTED:
		return DONE;
	}
	return take_code(scan, byte);
}

STEP end_sql(struct scan *scan)
{
	if (!scan)
		return DONE;
	if (scan->at.mode == MODE_WORD)
		end_word(scan, false);
	if (scan->at.named)
		judge_table(scan);
	scan->at.mode = MODE_REST;
	return DONE;
}
