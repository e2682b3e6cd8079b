/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the collections that a MongoDB command names, a byte at a time: the first field's value, and those
 * that a pipeline's stages read or write. `listing` marks the documents that are such a stage.
 */
#pragma once

#include "databases/table_guard.h"

enum bson_type {
	BSON_END,
	BSON_STRING = 2,
	BSON_DOCUMENT,
	BSON_ARRAY,
	BSON_BINARY,
	BSON_REGEX = 11,
	BSON_LAST = 19
};

/* The size of each type's value. */
static const volatile __u8 bson_sizes[BSON_LAST + 1] = {
	[1] = 8,  [BSON_DOCUMENT] = 4, [BSON_ARRAY] = 4, [7] = 12, [8] = 1, [9] = 8, [16] = 4, [17] = 8,
	[18] = 8, [19] = 16,
};

STEP end_key(struct scan *scan)
{
	if (!scan)
		return DONE;

	__u32 word = meaning_of(scan->at.hash), type = scan->at.type;

	scan->at.renames |= word == WORD_NAMESPACE && !scan->at.has_op;
	scan->at.in_database = word == WORD_NAMESPACE && scan->at.renames;
	scan->at.expects = !scan->at.has_op || word == WORD_STAGE || scan->at.in_database ||
			   (word == WORD_COLLECTION && scan->at.listing & 1);
	if (!scan->at.has_op)
		end_op(scan);
	scan->at.position = scan->at.number = 0;
	scan->at.skip = bson_sizes[INDEX(type, BSON_LAST + 1)];
	scan->at.mode = type == BSON_STRING || type == BSON_BINARY ? MODE_SIZE : MODE_ELEMENT;
	if (type == BSON_DOCUMENT || type == BSON_ARRAY)
		scan->at.listing = scan->at.listing << 1 | scan->at.expects;
	/* Two C strings, which are passed over as the key and the value of a field that names nothing. */
	if (type == BSON_REGEX) {
		scan->at.type = BSON_END;
		scan->at.mode = MODE_KEY;
	} else if (type == BSON_END) {
		scan->at.mode = MODE_VALUE;
	}
	return DONE;
}

STEP take_bson(struct scan *scan, __u32 byte)
{
	if (!scan)
		return DONE;
	switch (scan->at.mode) {
	case MODE_ELEMENT:
		if (byte == BSON_END) {
			scan->at.listing >>= 1;
			break;
		}
		scan->at.type = byte;
		scan->at.hash = '.';
		scan->at.mode = MODE_KEY;
		if (!scan->at.has_op)
			begin_op(scan);
		break;
	case MODE_KEY:
		return byte ? spell(scan, byte) : end_key(scan);
	case MODE_SIZE:
		scan->at.number |= byte << 8 * scan->at.position;
		if (++scan->at.position < 4)
			break;
		if (scan->at.type == BSON_STRING && scan->at.expects) {
			begin_table(scan);
			scan->at.mode = MODE_VALUE;
		} else {
			scan->at.skip = scan->at.number + (scan->at.type == BSON_BINARY);
			scan->at.mode = MODE_ELEMENT;
		}
		break;
	case MODE_VALUE:
		if (byte == '.' && scan->at.in_database && scan->at.naming) {
			scan->at.in_database = false;
			return begin_table(scan);
		}
		if (byte)
			return spell(scan, byte);
		if (scan->at.naming)
			judge_table(scan);
		scan->at.mode = MODE_ELEMENT;
	}
	return DONE;
}
