/* SPDX-License-Identifier: GPL-2.0 */
/* The one BPF object. The loader picks the programs that its backend needs. */
#include "hooks/canary.h"
#include "hooks/chain_end.h"
#include "hooks/charts.h"
#include "hooks/capture_tls.h"
#include "hooks/capture_transfers.h"
#include "hooks/control.h"
#include "hooks/gate.h"
#include "hooks/io_uring.h"
#include "hooks/lineage.h"
#include "hooks/lineage_spares.h"
#include "hooks/lsm_files.h"
#include "hooks/lsm_processes.h"
#include "hooks/lsm_queries.h"
#include "hooks/lsm_sockets.h"
#include "hooks/lsm_system.h"
#include "hooks/sockets.h"
#include "hooks/syscalls.h"
#include "hooks/reasons.h"
#include "hooks/restart.h"

#include "mirrors.h"

char LICENSE[] SEC("license") = "GPL";
