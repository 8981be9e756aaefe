/* Counters, windows and deferred work. */
#include "exec/offload/devices/ofi/ofi.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

enum { PATIENCE_SECONDS = 5 };

static status status_of(ssize_t error)
{
    if (error == -FI_ENOMEM || error == -FI_ENOSPC)
        return STATUS_NO_MEMORY;
    return error ? STATUS_TRANSPORT_FAILED : STATUS_DONE;
}

/* ---- Counters ---- */

/* Providers differ in how they say that none is left. cxi says -FI_EDOMAIN. */
engine_counter *engine_make_counter(engine *e)
{
    struct fi_cntr_attr plain = {.events = FI_CNTR_EVENTS_COMP, .wait_obj = FI_WAIT_NONE};
    engine_counter *const c = calloc(1, sizeof *c);
    if (!c || fi_cntr_open(e->domain, &plain, &c->fid, NULL) != 0) {
        free(c);
        return NULL;
    }
    c->end = &c->oldest;
    return c;
}

tally engine_read_counter(engine_counter *c)
{
    const uint64_t events = fi_cntr_read(c->fid);
    return (tally){events, fi_cntr_readerr(c->fid)};
}

/* Neither sockets nor cxi has FI_CANCEL_WORK, and FI_FLUSH_WORK would take every group's. */
void engine_cancel(engine_counter *c)
{
    (void)c;
}

static void free_work(engine_counter *c, uint64_t ended)
{
    for (work *w; c->freed < ended && (w = c->oldest); free(w), c->freed++)
        c->oldest = w->next;
    if (!c->oldest)
        c->end = &c->oldest;
}

void engine_clear_counter(engine_counter *c, uint64_t events)
{
    free_work(c, UINT64_MAX);
    c->freed = events;
}

void engine_free_counter(engine_counter *c)
{
    fi_close(&c->fid->fid);
    free_work(c, UINT64_MAX);
    free(c);
}

/* ---- Windows ---- */

static uint64_t number_of(const engine *e, window_key key)
{
    return FIRST_WINDOW_KEY + (key.context * e->processes + key.sender) * KEYS_PER_SENDER +
           key.slot;
}

/* A region begins disabled only in these modes, and sockets has no fi_mr_enable. */
int ofi_register(engine *e, uint64_t key, void *address, size_t bytes, struct fid_cntr *arrivals,
                 struct fid_mr **made)
{
    const int mode = e->info->domain_attr->mr_mode;
    const uint64_t flags = arrivals ? FI_RMA_EVENT : 0;
    struct fid_mr *mr;
    int error = fi_mr_reg(e->domain, address, bytes, FI_REMOTE_WRITE, 0, key, flags, &mr, NULL);
    if (error)
        return error;
    if (mode & FI_MR_ENDPOINT)
        error = fi_mr_bind(mr, &e->endpoint->fid, 0);
    if (!error && arrivals)
        error = fi_mr_bind(mr, &arrivals->fid, FI_REMOTE_WRITE);
    if (!error && (mode & FI_MR_ENDPOINT || (arrivals && mode & FI_MR_RMA_EVENT)))
        error = fi_mr_enable(mr);
    if (error)
        fi_close(&mr->fid);
    else
        *made = mr;
    return error;
}

status engine_expose(engine *e, window_key key, const exposure *x, engine_counter *arrivals,
                     engine_window **exposed)
{
    struct fid_mr *mr = NULL;
    const int error = ofi_register(e, number_of(e, key), x->bytes ? address_at(x->at) : e->nothing,
                                   larger(x->bytes, 1), arrivals->fid, &mr);
    *exposed = (engine_window *)mr;
    return status_of(error);
}

bool engine_hide(engine_window *w)
{
    return fi_close(&((struct fid_mr *)w)->fid) == 0;
}

/* ---- Operations ---- */

static void describe_add(work *w, const engine_counter *to)
{
    w->add = (struct fi_op_cntr){to->fid, 1};
    w->deferred.op_type = FI_OP_CNTR_ADD;
    w->deferred.op.cntr = &w->add;
}

static void describe_put(work *w, engine *e, const engine_operation *o)
{
    const device_operation *const op = o->op;
    w->put.from = (struct iovec){op->bytes ? address_at(op->from) : e->nothing, op->bytes};
    w->put.to = (struct fi_rma_iov){op->window_offset, op->bytes, number_of(e, o->key)};
    w->put.op = (struct fi_op_rma){e->endpoint,
                                   {.msg_iov = &w->put.from,
                                    .iov_count = 1,
                                    .addr = (fi_addr_t)o->process,
                                    .rma_iov = &w->put.to,
                                    .rma_iov_count = 1,
                                    .context = &w->deferred.context},
                                   FI_TRANSMIT_COMPLETE};
    w->deferred.op_type = FI_OP_WRITE;
    w->deferred.op.rma = &w->put.op;
    w->deferred.completion_cntr = o->done->fid;
}

static void describe_accumulate(work *w, const engine *e, const engine_operation *o)
{
    const device_operation *const op = o->op;
    const size_t count = op->bytes / element_size(op->element);
    w->atomic.from = (struct fi_ioc){address_at(op->from), count};
    w->atomic.to = (struct fi_rma_ioc){op->window_offset, count, number_of(e, o->key)};
    w->atomic.op = (struct fi_op_atomic){e->endpoint,
                                         {.msg_iov = &w->atomic.from,
                                          .iov_count = 1,
                                          .addr = (fi_addr_t)o->process,
                                          .rma_iov = &w->atomic.to,
                                          .rma_iov_count = 1,
                                          .datatype = ofi_datatype(op->element),
                                          .op = ofi_operation(op->operation),
                                          .context = &w->deferred.context},
                                         FI_TRANSMIT_COMPLETE};
    w->deferred.op_type = FI_OP_ATOMIC;
    w->deferred.op.atomic = &w->atomic.op;
    w->deferred.completion_cntr = o->done->fid;
}

/* The work then belongs to the counter, or is freed. */
static int queue(const engine *e, work *w, engine_counter *done)
{
    const int error = fi_control(&e->domain->fid, FI_QUEUE_WORK, &w->deferred);
    if (error) {
        free(w);
    } else {
        *done->end = w;
        done->end = &w->next;
    }
    return error;
}

int ofi_try_deferred_work(engine *e)
{
    work *const w = calloc(1, sizeof *w);
    engine_counter *const c = w ? engine_make_counter(e) : NULL;
    if (!c) {
        free(w);
        return -FI_ENOMEM;
    }
    w->deferred.triggering_cntr = e->zero->fid;
    describe_add(w, c);
    int error = queue(e, w, c);
    const time_t deadline = time(NULL) + PATIENCE_SECONDS;
    while (!error && !fi_cntr_read(c->fid))
        error = time(NULL) > deadline ? -FI_ETIMEDOUT : 0;
    engine_free_counter(c);
    return error;
}

status engine_post(engine *e, const engine_operation *o)
{
    const device_operation *const op = o->op;
    if (op->action == ACTION_SIGNAL) /* its counter lives long, and they end in order */
        free_work(o->done, fi_cntr_read(o->done->fid));
    work *const w = calloc(1, sizeof *w);
    if (!w)
        return STATUS_NO_MEMORY;
    w->context = o->context;
    w->deferred.triggering_cntr = (o->when ? o->when : e->zero)->fid;
    w->deferred.threshold = o->threshold;
    if (op->action == ACTION_ADD)
        describe_add(w, o->done);
    else if (op->action == ACTION_ACCUMULATE && op->bytes)
        describe_accumulate(w, e, o);
    else
        describe_put(w, e, o);
    const int error = queue(e, w, o->done);
    return error == -FI_EAGAIN ? STATUS_PENDING : status_of(error);
}

void engine_alarm(engine *e, int process, uint32_t context)
{
    const char set = 1;
    const time_t deadline = time(NULL) + PATIENCE_SECONDS;
    while (fi_inject_write(e->endpoint, &set, 1, (fi_addr_t)process, context, ALARM_KEY) ==
               -FI_EAGAIN &&
           time(NULL) <= deadline) {
        (void)fi_cq_read(e->failures, NULL, 0);
        sched_yield();
    }
}

/* sockets tells of a failure here alone, and not on the operation's counter. An alarm that has
 * failed has no context. */
bool engine_next_failure(engine *e, uint32_t *context)
{
    struct fi_cq_entry success;
    while (fi_cq_read(e->failures, &success, 1) == -FI_EAVAIL) {
        struct fi_cq_err_entry failure = {0};
        if (fi_cq_readerr(e->failures, &failure, 0) != 1)
            break;
        if (failure.op_context) {
            *context = ((const work *)failure.op_context)->context;
            return true;
        }
    }
    return false;
}
