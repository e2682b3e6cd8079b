/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The types that TypeScript shares. `npm run generate` reads these two variables from the object's BTF, and
 * writes a constant for each member to src/model/generated/bpf.ts, under the member's name in capitals.
 */
#pragma once

/* What pinned maps hold though their definitions do not name it. The layout's digests cover these too. */
const volatile union {
	union row row;
	struct event event;
	struct identity identity;
	struct step step;
	struct record record;
	struct refusal refusal;
	enum table_limit table_limit;
	enum state_limit limit;
	enum effect effect;
	enum action action;
	enum fact fact;
	enum signal signal;
	enum program_kind kind;
	enum plane plane;
	enum start start;
	enum rule_flag rule_flag;
	enum event_type event_type;
	enum guard guard;
	enum outcome outcome;
	enum form form;
	enum event_flag flag;
	enum root_kind root_kind;
	enum above above;
	enum member_flag member_flag;
	enum record_type record_type;
	enum channel channel;
	enum direction direction;
	enum engine engine;
} pinned_contents;

const volatile union {
	struct set set;
	struct state state;
	struct mark mark;
	struct flat_state flat_state;
	struct chart chart;
	struct rule rule;
	struct policy policy;
	struct settings settings;
	struct counters counters;
	struct root root;
	struct session session;
	struct endpoint endpoint;
	struct control control;
	struct location location;
	struct member member;
	struct file_key file_key;
	struct alias_key alias_key;
	struct stored_path stored_path;
	struct home_link home_link;
	struct host_key host_key;
	struct host_name host_name;
	struct host_names host_names;
	struct grant_key grant_key;
	struct grant grant;
	struct adoption adoption;
	struct chart_move chart_move;
	struct description description;
	struct birthplace birthplace;
	struct session_key session_key;
	struct session_note session_note;
	struct peer peer;
	struct capture_settings capture_settings;
	struct watch watch;
	struct table_guard table_guard;
	struct reason_key reason_key;
	struct reason_text reason_text;
	struct hold_order hold_order;
	struct value_filter value_filter;
	struct value_key value_key;
	struct watched_value watched_value;
	struct file_mark file_mark;
	struct stamping stamping;
	struct exposure exposure;
	enum secret_limit secret_limit;
	enum content content;
	enum content_bit content_bit;
	enum fate fate;
	enum hold_state hold_state;
	enum chain_limit chain;
	enum convention convention;
	enum word word;
	enum guard_limit guard_limit;
} mirrored_types;
