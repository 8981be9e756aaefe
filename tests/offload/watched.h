/* Comes first in each of a plug-in's files. The real library still does the work, but handles are
 * counted as they come and go, and a test may have one refused. */
#pragma once

#include <stdbool.h>

bool handle_is_refused(void);
/* Both take and return a call's result, which is 0 for success. */
int handle_taken(int result);
int handle_released(int result);

#define TAKES(call, refusal) (handle_is_refused() ? (refusal) : handle_taken(call))

#ifdef WATCH_portals4
#include <portals4.h>

#define PtlInit() TAKES(PtlInit(), PTL_FAIL)
#define PtlNIInit(...) TAKES(PtlNIInit(__VA_ARGS__), PTL_NO_SPACE)
#define PtlEQAlloc(...) TAKES(PtlEQAlloc(__VA_ARGS__), PTL_NO_SPACE)
#define PtlPTAlloc(...) TAKES(PtlPTAlloc(__VA_ARGS__), PTL_PT_FULL)
#define PtlCTAlloc(...) TAKES(PtlCTAlloc(__VA_ARGS__), PTL_NO_SPACE)
#define PtlMDBind(...) TAKES(PtlMDBind(__VA_ARGS__), PTL_NO_SPACE)
#define PtlMEAppend(...) TAKES(PtlMEAppend(__VA_ARGS__), PTL_NO_SPACE)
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

#define fi_fabric(...) TAKES(fi_fabric(__VA_ARGS__), -FI_ENOMEM)
#define fi_domain(...) TAKES(fi_domain(__VA_ARGS__), -FI_ENOMEM)
#define fi_av_open(...) TAKES(fi_av_open(__VA_ARGS__), -FI_ENOMEM)
#define fi_cq_open(...) TAKES(fi_cq_open(__VA_ARGS__), -FI_ENOMEM)
#define fi_endpoint(...) TAKES(fi_endpoint(__VA_ARGS__), -FI_ENOMEM)
#define fi_cntr_open(...) TAKES(fi_cntr_open(__VA_ARGS__), -FI_ENOSPC)
#define fi_mr_reg(...) TAKES(strict_mr_reg(__VA_ARGS__), -FI_ENOMEM)
#define fi_close(...) handle_released(strict_close(__VA_ARGS__))
#define fi_getinfo strict_getinfo
#define fi_atomicvalid strict_atomicvalid
#define fi_mr_bind strict_mr_bind
#define fi_mr_enable strict_mr_enable
#define fi_control strict_control
#endif
