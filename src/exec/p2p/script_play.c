#include "exec/p2p/lines.h"

#include "core/kernels/copy.h"
#include "exec/p2p/node_call.h"

size_t script_scratch_bytes(const script *s)
{
    return s->scratch_bytes;
}

static void abandon_all(transport *t, const transport_request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (requests[i])
            t->abandon(t, requests[i]);
}

/* Every span is packed, so nothing is copied, and nothing can fail before the call. */
static status call_node(const script *s, const line *l, workspace *w, char *const areas[AREAS])
{
    const buffer to = packed_buffer(areas[l->to_area]), from = packed_buffer(areas[l->from_area]);
    const step whole = {STEP_NODE, .to = {l->to_area, l->to, l->bytes},
                        .from = {l->from_area, l->from, l->with}, .collective = l->request,
                        .root = l->peer};
    w->areas[l->to_area] = &to;
    w->areas[l->from_area] = &from;
    node_call n;
    node_call_begin(&n, w, &s->problem, &whole);
    w->areas[l->to_area] = w->areas[l->from_area] = NULL;
    return w->transport->call_node(w->transport, &n.call);
}

status script_play(const script *s, workspace *w, char *const areas[AREAS], status *outcome)
{
    transport *const t = w->transport;
    transport_request requests[MOST_ACTIONS];
    size_t started = 0;
    for (const line *l = s->lines, *const end = l + s->length; l < end; l++) {
        char *const to = l->bytes ? areas[l->to_area] + l->to : NULL;
        transport_request *const request =
            l->kind <= LINE_START_RECEIVE ? &requests[started] : NULL;
        status result = STATUS_DONE;
        if (l->kind == LINE_SEND || l->kind == LINE_START_SEND) {
            result = t->send(t, l->peer, to, l->bytes, next_send_mode(w, l->peer), request);
        } else if (l->kind == LINE_RECEIVE || l->kind == LINE_START_RECEIVE) {
            result = t->receive(t, l->peer, to, l->bytes, request);
        } else if (l->kind == LINE_WAIT) {
            if (l->request < started && requests[l->request])
                result = t->wait(t, &requests[l->request]);
        } else if (l->kind == LINE_NODE) {
            result = call_node(s, l, w, areas);
        } else if (to && l->kind == LINE_COPY) {
            copy_bytes(to, areas[l->from_area] + l->from, l->bytes);
        } else {
            combine(w->reducer, to, areas[l->from_area] + l->from, areas[l->with_area] + l->with,
                    l->bytes);
        }
        if (result != STATUS_DONE && request) {
            abandon_all(t, requests, started);
            return result;
        }
        if (*outcome == STATUS_DONE)
            *outcome = result;
        started += request != NULL;
    }
    return STATUS_DONE;
}
