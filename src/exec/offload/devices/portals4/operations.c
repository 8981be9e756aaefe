/* Counting events, match entries and triggered operations. */
#include "exec/offload/devices/portals4/portals.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

enum { PATIENCE_SECONDS = 5 };

/* Portals counts what is sent on the descriptor that it is sent from, so a counter owns one. */
struct engine_counter {
    ptl_handle_ct_t handle;
    ptl_handle_md_t source;
    bool has_source;
    bool counts_atomics;
    ptl_size_t synchronized; /* how many of those the processor may see */
};

struct engine_window {
    ptl_handle_me_t entry;
};

static status status_of(int code)
{
    if (code == PTL_NO_SPACE || code == PTL_LIST_TOO_LONG)
        return STATUS_NO_MEMORY;
    return code == PTL_OK ? STATUS_DONE : STATUS_TRANSPORT_FAILED;
}

/* An event's pointer holds its context, and is null if it has none. */
static void *pointer_for(uint32_t context)
{
    return (void *)((uintptr_t)context + 1);
}

/* ---- Counters ---- */

engine_counter *engine_make_counter(engine *e)
{
    engine_counter *const c = calloc(1, sizeof *c);
    if (c && PtlCTAlloc(e->interface, &c->handle) == PTL_OK)
        return c;
    free(c);
    return NULL;
}

/* A card may keep the results of atomics in a cache of its own. */
tally engine_read_counter(engine_counter *c)
{
    ptl_ct_event_t count;
    if (PtlCTGet(c->handle, &count) != PTL_OK)
        return (tally){.failures = 1};
    if (c->counts_atomics && count.success != c->synchronized)
        PtlAtomicSync();
    c->synchronized = count.success;
    return (tally){count.success, count.failure};
}

void engine_cancel(engine_counter *c)
{
    PtlCTCancelTriggered(c->handle);
}

void engine_clear_counter(engine_counter *c, uint64_t events)
{
    if (c->has_source)
        PtlMDRelease(c->source);
    *c = (engine_counter){.handle = c->handle, .synchronized = events};
}

void engine_free_counter(engine_counter *c)
{
    engine_clear_counter(c, 0);
    PtlCTFree(c->handle);
    free(c);
}

/* ---- Windows ---- */

static ptl_match_bits_t bits_of(window_key key)
{
    return kind_bits(key.slot == SIGNAL_SLOT ? MESSAGE_SIGNAL : MESSAGE_DATA) |
           (ptl_match_bits_t)key.context << CONTEXT_SHIFT |
           (ptl_match_bits_t)key.sender << SENDER_SHIFT | key.slot % WINDOW_SLOTS;
}

ptl_me_t portals_entry(const engine *e, void *start, size_t bytes, ptl_match_bits_t bits)
{
    return (ptl_me_t){.start = start,
                      .length = bytes,
                      .ct_handle = PTL_CT_NONE,
                      .uid = e->user,
                      .options = PTL_ME_OP_PUT | PTL_ME_NO_TRUNCATE | PTL_ME_EVENT_SUCCESS_DISABLE |
                                 PTL_ME_EVENT_LINK_DISABLE | PTL_ME_EVENT_UNLINK_DISABLE,
                      .match_id.rank = PTL_RANK_ANY,
                      .match_bits = bits};
}

status engine_expose(engine *e, window_key key, const exposure *x, engine_counter *arrivals,
                     engine_window **exposed)
{
    ptl_me_t entry = portals_entry(e, address_at(x->at), x->bytes, bits_of(key));
    entry.ct_handle = arrivals->handle;
    entry.options |= PTL_ME_EVENT_CT_COMM | PTL_ME_EVENT_CT_OVERFLOW;
    arrivals->counts_atomics = x->accumulates;
    engine_window *const w = malloc(sizeof *w);
    const int code = w ? PtlMEAppend(e->interface, PORTAL_INDEX, &entry, PTL_PRIORITY_LIST,
                                     pointer_for(key.context), &w->entry)
                       : PTL_NO_SPACE;
    if (code == PTL_OK)
        *exposed = w;
    else
        free(w);
    return status_of(code);
}

bool portals_unlink(ptl_handle_me_t entry)
{
    const time_t deadline = time(NULL) + PATIENCE_SECONDS;
    int code;
    while ((code = PtlMEUnlink(entry)) == PTL_IN_USE && time(NULL) <= deadline)
        sched_yield();
    return code == PTL_OK;
}

bool engine_hide(engine_window *w)
{
    const bool unlinked = portals_unlink(w->entry);
    free(w);
    return unlinked;
}

/* ---- Operations ---- */

/* A message that never leaves gets no acknowledgement, so the queue must tell of that. */
static int bind_source(const engine *e, engine_counter *c, const region *from)
{
    if (c->has_source)
        return PTL_OK;
    const ptl_md_t source = {.start = from ? from->address : NULL,
                             .length = from ? from->bytes : 0,
                             .options = PTL_MD_EVENT_CT_ACK | PTL_MD_EVENT_SUCCESS_DISABLE,
                             .eq_handle = e->events,
                             .ct_handle = c->handle};
    const int code = PtlMDBind(e->interface, &source, &c->source);
    c->has_source = code == PTL_OK;
    return code;
}

static int transfer(const engine_operation *o)
{
    const device_operation *const op = o->op;
    const ptl_process_t target = {.rank = (ptl_rank_t)o->process};
#define MESSAGE                                                                          \
    o->done->source, op->bytes ? op->from.offset : 0, op->bytes, PTL_CT_ACK_REQ, target, \
        PORTAL_INDEX, bits_of(o->key), op->window_offset, pointer_for(o->context), 0
    if (op->action != ACTION_ACCUMULATE || !op->bytes)
        return o->when ? PtlTriggeredPut(MESSAGE, o->when->handle, o->threshold) : PtlPut(MESSAGE);
    const ptl_op_t how = portals_operation(op->operation);
    const ptl_datatype_t type = portals_datatype(op->element);
    return o->when ? PtlTriggeredAtomic(MESSAGE, how, type, o->when->handle, o->threshold)
                   : PtlAtomic(MESSAGE, how, type);
#undef MESSAGE
}

/* An empty alarm sets nothing, and its acknowledgement is counted. */
static int add(const engine *e, const engine_operation *o)
{
    const ptl_ct_event_t one = {.success = 1};
    if (!o->when)
        return PtlCTInc(o->done->handle, one);
    if (!e->adds_by_message)
        return PtlTriggeredCTInc(o->done->handle, one, o->when->handle, o->threshold);
    const ptl_process_t self = {.rank = (ptl_rank_t)e->process};
    const int code = bind_source(e, o->done, NULL);
    if (code != PTL_OK)
        return code;
    return PtlTriggeredPut(o->done->source, 0, 0, PTL_CT_ACK_REQ, self, PORTAL_INDEX,
                           kind_bits(MESSAGE_ALARM), 0, pointer_for(o->context), 0, o->when->handle,
                           o->threshold);
}

status engine_post(engine *e, const engine_operation *o)
{
    if (o->op->action == ACTION_ADD)
        return status_of(add(e, o));
    const int code = bind_source(e, o->done, o->op->from.region);
    return status_of(code == PTL_OK ? transfer(o) : code);
}

void engine_alarm(engine *e, int process, uint32_t context)
{
    PtlPut(e->alarm_source, 0, 1, PTL_NO_ACK_REQ, (ptl_process_t){.rank = (ptl_rank_t)process},
           PORTAL_INDEX, kind_bits(MESSAGE_ALARM), context, NULL, 0);
}

bool engine_next_failure(engine *e, uint32_t *context)
{
    ptl_event_t event;
    for (int code; (code = PtlEQGet(e->events, &event)) == PTL_OK || code == PTL_EQ_DROPPED;)
        if (event.ni_fail_type != PTL_NI_OK && event.user_ptr) {
            *context = (uint32_t)((uintptr_t)event.user_ptr - 1);
            return true;
        }
    return false;
}
