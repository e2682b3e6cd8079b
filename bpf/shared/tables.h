/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* A compiled policy: one byte automaton, and the sets of rules that the decision combines. */
#pragma once

#include <linux/types.h>

enum table_limit {
	/* 1,024 rules, and 64 for built-in rules and default effects. */
	RULE_SLOTS = 1088,
	SET_WORDS = RULE_SLOTS / 64,
	ARG_TERMS = 8,
	AGENT_SLOTS = 16,
	FACT_COMBINATIONS = 128,
	/* The actions that have a row in `struct policy`. `listen` has its own in the map `listening`. */
	ACTION_ROWS = 16,
	/* What `after` can name: those actions, then a network tool, a query and `listen`. */
	MARKER_COUNT = 19,
	LISTEN_MARKER = 18,
	MARKER_SLOTS = 32,
	NO_RULE = 0xffff,
	/* Rules with a rate. */
	RATED_SLOTS = 64,
	CHART_SLOTS = 16,
	/* In one chart. */
	FLAT_STATES = 256,
	CHART_EVENTS = 128,
};

/* See `struct state`. */
enum chain_limit {
	/* Automata in the chain of one start. */
	PART_LIMIT = 64,
	/* A first state up to this one has no next part, so a set that is not split pays nothing for chains.
	 */
	LAST_LONE_START = 32,
};

/* Bit i stands for rule i. */
struct set {
	__u64 word[SET_WORDS];
};

enum effect {
	EFFECT_ALLOW,
	EFFECT_AUDIT,
	EFFECT_ALERT,
	EFFECT_ASK,
	EFFECT_BLOCK,
	EFFECT_KILL
};

enum action {
	ACTION_READ,
	ACTION_WRITE,
	ACTION_MKDIR,
	ACTION_DELETE,
	ACTION_RENAME,
	ACTION_CHMOD,
	ACTION_CHOWN,
	ACTION_EXEC,
	ACTION_CONNECT,
	ACTION_RESOLVE,
	ACTION_EXIT,
	ACTION_PTRACE,
	ACTION_KILL,
	ACTION_SETUID,
	ACTION_IO_URING,
	ACTION_PERSIST_EXEC,
	ACTION_LISTEN,
	ACTION_COUNT,
};

enum fact {
	FACT_CHILD = 1,
	FACT_PREEXISTING = 2,
	FACT_AGENT_WRITTEN = 4,
	FACT_AGENT_CODE = 8,
	FACT_SENSITIVE = 16,
	FACT_USER_UNSEEN = 32,
	FACT_UPKEEP = 64,
};

/* Built-in rules that stand outside first-match order. Every one that matches raises its signal. */
enum signal {
	SIGNAL_SENSITIVE = 1,
	SIGNAL_SPARED = 2,
	SIGNAL_CODE = 4,
	SIGNAL_PERSISTENCE = 8,
	SIGNAL_MODEL_LINK = 16,
	SIGNAL_UPKEEP = 32,
};

/* What an executable's base name says of it. */
enum program_kind {
	/* Runs the script that its first operand names. */
	KIND_INTERPRETER = 1,
	/* An interpreter whose script, not its own name, tells which agent it is. */
	KIND_AGENT_HOST = 2,
	/* ld.so, run as a program. */
	KIND_LOADER = 4,
	KIND_ENV = 8,
};

/* A walk of the automaton adds rules to planes, one plane for each thing that a rule can constrain. */
enum plane {
	PLANE_PATH,
	/* `except`, and `exceptArgs` too. */
	PLANE_PATH_EXCEPT,
	/* Rules with a path pattern that the text so far has entered and something below it could finish. */
	PLANE_BELOW,
	PLANE_BELOW_EXCEPT,
	PLANE_BY,
	PLANE_BY_EXCEPT,
	PLANE_ADDRESS,
	PLANE_PORT,
	PLANE_HOST,
	PLANE_PROGRAM,
	PLANE_SUBCOMMAND,
	/* Entry n of a rule's `argsPrefix` and `args`, taken as one list, has the plane PLANE_ARG + n. */
	PLANE_ARG,
	/* Not rules: word 0 holds a bit for each agent, or a mask of `enum program_kind`. */
	PLANE_VALUE = PLANE_ARG + ARG_TERMS,
	PLANE_COUNT,
};

/* Where walks begin. State 0 is dead, and is the start of any family that has no pattern. */
enum start {
	/* The whole path, against patterns that begin with `**`. */
	START_PATH_FLOATING,
	/* The whole path, against patterns that begin with `/`; an abstract socket is `@name`. */
	START_PATH_ABSOLUTE,
	/* What follows the root: nothing, or text that begins with `/`. */
	START_PATH_HOME,
	START_PATH_WORKSPACE,
	/* The same four, for `by` and `exceptBy`. */
	START_BY_FLOATING,
	START_BY_ABSOLUTE,
	START_BY_HOME,
	START_BY_WORKSPACE,
	/* The byte 4 or 6, then the address's 4 or 16 bytes. */
	START_ADDRESS,
	/* Two bytes, high first. */
	START_PORT,
	/* A lower-case host name with no final dot. */
	START_HOST,
	/* A base name. */
	START_PROGRAM,
	/* One whole argument. */
	START_SUBCOMMAND,
	START_ARG,
	/* One character out of a cluster of short options such as `-fu`. Or, for `argsPrefix`, an argument's
	 * place as one byte from 1 to ARG_TERMS, and then the whole argument. Or, for `argCount`, one byte:
	 * 128 and the number of arguments. That feeds PLANE_SUBCOMMAND, which such a rule has no other use
	 * for. */
	START_CLUSTER,
	/* A base name, a zero byte, an argument: ends on a `final` mark if the option takes the next
	 * argument. */
	START_OPTION,
	/* A program's path or argv[0], whole; yields agents: see STARTS and OWNS. */
	START_SIGNATURE,
	/* An agent host's script argument, whole; yields agents. */
	START_SCRIPT_SIGNATURE,
	/* A base name; yields `enum program_kind`. */
	START_KIND,
	/* One byte. No operation has both a port and an exit code, so this feeds PLANE_PORT. */
	START_EXIT_CODE,
	START_COUNT,
};

/* The three marks are row numbers, 0 for none. */
struct state {
	__u16 next[256];
	/* Applied on entering the state, and on starting in it: the pattern matches whatever follows. */
	__u32 passing;
	/* Applied if the text ends here. */
	__u32 final;
	/* Set on path states that a `/` leads to; feeds PLANE_BELOW and PLANE_BELOW_EXCEPT. */
	__u32 below;
	/*
	 * Patterns that would multiply each other's states are split into a chain of parts, and a text is
	 * walked through each. A part's first state names the next part's, or 0. If it `mirrors`, each
	 * component of the text is turned back to front after its walk; a chain does so twice or not at all.
	 */
	__u16 next_part;
	__u16 mirrors;
};

struct mark {
	struct set rules;
	__u32 plane;
	/* The same mark's row for another plane, or 0. A chain has at most ARG_TERMS + 1 rows. */
	__u32 more;
};

/* One combination of a chart's active states. */
struct flat_state {
	/* The rules that ask for some other state of the chart. */
	struct set barred;
	/* The same in every generation. */
	__u32 id;
	/* For each event, 1 + the index of the flat state that it leads to; or 0. */
	__u16 next[CHART_EVENTS];
};

/*
 * A chart's rows: its flat states, the initial one first. Then, for each state that the last reload removed,
 * a copy of its heir under the old id. An unused slot has id 0.
 */
struct chart {
	__u32 id;
	__u32 first;
	__u32 rows;
};

/* States take the rows from 0 up. Marks follow them, and then the charts. */
union row {
	struct state state;
	struct mark mark;
	struct flat_state flat;
};

enum rule_flag {
	/* From a policy in audit mode: reported, and evaluation goes on. */
	RULE_SHADOW = 1,
	/* Refuses without an event. */
	RULE_QUIET = 2,
	/* It closes a TCP port of the guard's own, and is among the first FENCE_SLOTS rules. */
	RULE_FENCE = 4,
};

struct rule {
	__u8 effect;
	__u8 signal;
	__u8 flags;
	/* For a chart's event: a bit for each effect that fires it, or 0 for whatever goes ahead. */
	__u8 verdicts;
	/* A bit for each action that meets `after`; 0 if the rule has no such condition. */
	__u32 after;
	/* 0 for no limit. */
	__u64 within_ns;
	/* For a rule in `names_command`: a hash of its patterns, the same in every generation. */
	__u32 command;
	/* For a chart's event: the chart's slot, and the event's number in it. */
	__u16 chart;
	__u16 event;
	/* For a rule that a grant can lift or that has a rate: the same in every generation. Otherwise 0. */
	__u64 id;
	/* If not 0, the rule lets this many operations by in `rate_ms`: see rate.h. */
	__u32 rate_count;
	__u32 rate_ms;
};

struct policy {
	__u32 start[START_COUNT];
	/* The rules that apply to each action, and that accept each combination of facts. */
	struct set action[ACTION_ROWS];
	struct set facts[FACT_COMBINATIONS];
	/* The rules that leave a plane unconstrained. Empty for the EXCEPT, BELOW and VALUE planes. */
	struct set unconstrained[PLANE_COUNT];
	/* Those that leave every plane from ADDRESS on unconstrained. */
	struct set path_only;
	/* Armed in a session of each agent until its actor has spoken. */
	struct set template[AGENT_SLOTS];
	/* Effect Allow, signals among them. */
	struct set allowing;
	/* Effect Ask, Block or Kill. */
	struct set refusing;
	struct set signals;
	struct set events;
	/* Rules on exits that ask what the process ran. */
	struct set names_command;
	/* Rules with `by` or `exceptBy`; with `provenance`. */
	struct set names_actor;
	struct set names_provenance;
	struct rule rule[RULE_SLOTS];
	struct chart chart[CHART_SLOTS];
};

_Static_assert(RULE_SLOTS % 64 == 0 && RULE_SLOTS < NO_RULE,
	       "a set is whole words, and a rule's number 16 bits");
_Static_assert(ACTION_COUNT + 2 == MARKER_COUNT && MARKER_COUNT <= MARKER_SLOTS, "each action has a marker");
_Static_assert(MARKER_SLOTS <= 32, "a rule's `after` has a bit for each marker");
_Static_assert(PLANE_COUNT <= 32, "a decision notes the planes that it has touched in 32 bits");
_Static_assert(EFFECT_KILL < 8, "a rule's `verdicts` has a bit for each effect");
_Static_assert(FACT_COMBINATIONS <= 256, "an event holds its facts in one byte");
_Static_assert(FLAT_STATES <= 256, "a position holds its state's index in one byte");
