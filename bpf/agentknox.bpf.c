/* SPDX-License-Identifier: GPL-2.0 */
/* The one BPF object. The loader picks the programs that its backend needs. */
#include "hooks/canary.h"
#include "hooks/charts.h"
#include "hooks/capture_tls.h"
#include "hooks/capture_transfers.h"
#include "hooks/control.h"
#include "hooks/gate.h"
#include "hooks/io_uring.h"
#include "hooks/lineage.h"
#include "hooks/lsm_files.h"
#include "hooks/lsm_processes.h"
#include "hooks/lsm_queries.h"
#include "hooks/lsm_sockets.h"
#include "hooks/lsm_system.h"
#include "hooks/sockets.h"
#include "hooks/syscalls.h"
#include "hooks/reasons.h"

/* Puts into the object's BTF the shared types that no map or program names, for the loader's layout check. */
const volatile union {
	union row row;
	enum table_limit table_limit;
	enum effect effect;
	enum action action;
	enum fact fact;
	enum signal signal;
	enum program_kind program_kind;
	enum plane plane;
	enum start start;
	enum rule_flag rule_flag;
	enum event_type event_type;
	enum guard guard;
	enum outcome outcome;
	enum form form;
	enum record_type record_type;
	enum channel channel;
	enum direction direction;
	enum convention convention;
	enum engine engine;
	enum word word;
	enum guard_limit guard_limit;
	enum event_flag event_flag;
	enum state_limit state_limit;
	enum root_kind root_kind;
	enum member_flag member_flag;
} shared_types;

char LICENSE[] SEC("license") = "GPL";
