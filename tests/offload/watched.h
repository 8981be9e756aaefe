/* Comes first in each of a plug-in's files. The real library still does the work, but handles are
 * counted as they come and go, and a test may have one refused. */
#pragma once

#include <stdbool.h>

bool handle_is_refused(void);
/* As when other processes have taken the rest. */
extern bool card_has_no_counters;
/* Both take and return a call's result, which is 0 for success. */
int handle_taken(int result);
int handle_released(int result);

#define TAKES(call, error_text) (handle_is_refused() ? (error_text) : handle_taken(call))

#ifdef WATCH_portals4
#include <portals4.h>

/* These hold the device to what portals4.h asks, and end the process otherwise. */
void needs_map(const char *call);
__typeof__(PtlSetMap) strict_set_map;
__typeof__(PtlMEAppend) strict_append;
#define MAPPED(call, ...) (needs_map(#call), call(__VA_ARGS__))

#define PtlInit() TAKES(PtlInit(), PTL_FAIL)
#define PtlNIInit(...) TAKES(PtlNIInit(__VA_ARGS__), PTL_NO_SPACE)
#define PtlSetMap strict_set_map
#define PtlGetUid(...) MAPPED(PtlGetUid, __VA_ARGS__)
#define PtlEQAlloc(...) TAKES(MAPPED(PtlEQAlloc, __VA_ARGS__), PTL_NO_SPACE)
#define PtlPTAlloc(...) TAKES(MAPPED(PtlPTAlloc, __VA_ARGS__), PTL_PT_FULL)
#define PtlCTAlloc(...) \
    (card_has_no_counters ? PTL_NO_SPACE : TAKES(MAPPED(PtlCTAlloc, __VA_ARGS__), PTL_NO_SPACE))
#define PtlMDBind(...) TAKES(MAPPED(PtlMDBind, __VA_ARGS__), PTL_NO_SPACE)
#define PtlMEAppend(...) TAKES(MAPPED(strict_append, __VA_ARGS__), PTL_NO_SPACE)
#define PtlFini() handle_released((PtlFini(), PTL_OK))
#define PtlNIFini(...) handle_released(PtlNIFini(__VA_ARGS__))
#define PtlEQFree(...) handle_released(PtlEQFree(__VA_ARGS__))
#define PtlPTFree(...) handle_released(PtlPTFree(__VA_ARGS__))
#define PtlCTFree(...) handle_released(PtlCTFree(__VA_ARGS__))
#define PtlMEUnlink(...) handle_released(PtlMEUnlink(__VA_ARGS__))

/* After a failure, a message to a rank that has ended may hold its descriptor until PtlNIFini. */
extern bool has_cancelled;
#define PtlCTCancelTriggered(...) (has_cancelled = true, PtlCTCancelTriggered(__VA_ARGS__))
#define PtlMDRelease(...) handle_released(PtlMDRelease(__VA_ARGS__) && !has_cancelled)

#else
#include "strict.h"

#define fi_fabric(...) TAKES(strict_fabric(__VA_ARGS__), -FI_ENOMEM)
#define fi_domain(...) TAKES(fi_domain(__VA_ARGS__), -FI_ENOMEM)
#define fi_av_open(...) TAKES(fi_av_open(__VA_ARGS__), -FI_ENOMEM)
#define fi_cq_open(...) TAKES(fi_cq_open(__VA_ARGS__), -FI_ENOMEM)
#define fi_endpoint(...) TAKES(fi_endpoint(__VA_ARGS__), -FI_ENOMEM)
#define fi_cntr_open(...) \
    (card_has_no_counters ? -FI_EDOMAIN : TAKES(strict_cntr_open(__VA_ARGS__), -FI_EDOMAIN))
#define fi_mr_reg(...) TAKES(strict_mr_reg(__VA_ARGS__), -FI_ENOMEM)
#define fi_close(...) handle_released(strict_close(__VA_ARGS__))
#define fi_open_ops strict_open_ops
#define fi_getinfo strict_getinfo
#define fi_atomicvalid strict_atomicvalid
#define fi_mr_bind strict_mr_bind
#define fi_mr_enable strict_mr_enable
#define fi_control strict_control
#endif
