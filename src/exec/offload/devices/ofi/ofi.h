/* The engine on libfabric: the deferred work queue, with a counter bound to each window. */
#pragma once

#include "exec/offload/devices/network/engine.h"

#include <rdma/fabric.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_trigger.h>

struct engine {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *failures;
    struct fid_ep *endpoint;
    struct fid_mr *alarms;
    /* Only deferred work has a counter of its own, so what goes at once waits for this to be 0. */
    engine_counter *zero;
    uint64_t processes;
    char nothing[CACHE_LINE]; /* where empty windows and transfers lie */
};

/* Keys fit 32 bits. On cxi, those below 100 would take scarce "optimized" regions. */
enum { ALARM_KEY = 100, FIRST_WINDOW_KEY, KEYS_PER_SENDER = SIGNAL_SLOT + 1 };

/* An operation on the deferred work queue, which the provider may use until it has ended. */
typedef struct work {
    struct fi_deferred_work deferred; /* first, and its context first in it */
    uint32_t context;
    struct work *next;
    union {
        struct fi_op_cntr add;
        struct {
            struct fi_op_rma op;
            struct iovec from;
            struct fi_rma_iov to;
        } put;
        struct {
            struct fi_op_atomic op;
            struct fi_ioc from;
            struct fi_rma_ioc to;
        } atomic;
    };
} work;

struct engine_counter {
    struct fid_cntr *fid;
    work *oldest, **end; /* that count on it */
    uint64_t freed;      /* its count before those */
};

/* These return 0, or libfabric's negative error. */
int ofi_register(engine *e, uint64_t key, void *address, size_t bytes, struct fid_cntr *arrivals,
                 struct fid_mr **made);
int ofi_try_deferred_work(engine *e);

void ofi_find_atomics(const engine *e, engine_abilities *found);
/* For an operation and an element that were found. */
enum fi_op ofi_operation(operation op);
enum fi_datatype ofi_datatype(element type);
