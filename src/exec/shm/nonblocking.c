#include "exec/shm/nonblocking.h"

#include "base/clock.h"

#include <sched.h>

/* Readers that keep up let a few buffers serve a whole message. Past this many turns without a sign
 * of them, they are taken to be away, and all the rest is staged. */
enum { PATIENCE = 2000, CROWDED_PATIENCE = 16, STAGED_BYTES = 128 << 20 };
enum { STALLS_BETWEEN_AUDITS = 1024, OFFER_NANOSECONDS = 50000 };

void nonblocking_add(nonblocking_queue *all, transfer *x)
{
    if ((x->call.overtakes = all->oldest)) /* calls that overlap spoil each other's times */
        x->stopwatch.contest = all->oldest->stopwatch.contest = NULL;
    x->next = NULL;
    x->previous = all->oldest ? all->newest : NULL;
    *(all->oldest ? &all->newest->next : &all->oldest) = x;
    all->newest = x;
    if (!all->unsent)
        all->unsent = x;
}

static bool send_next(nonblocking_queue *all)
{
    while (all->unsent && !all->unsent->is_sending)
        all->unsent = all->unsent->next;
    return all->unsent && transfer_send(all->unsent);
}

/* An algorithm that sends as it receives must keep its turn. */
static bool receive_next(nonblocking_queue *all, transfer *urgent)
{
    return transfer_receive(all->oldest) ||
           (urgent && urgent != all->oldest && urgent->steps->send && transfer_receive(urgent));
}

/* Returns whether the offer has been withdrawn. Those that have been accepted then end soon. */
static bool withdraw_if_due(transfer *x)
{
    if (transfer_may_await_others(x))
        return false;
    const uint64_t now = monotonic_nanoseconds();
    if (!x->offered_at)
        x->offered_at = now;
    return x->withdraws |= x->next || now - x->offered_at > OFFER_NANOSECONDS;
}

/* Returns whether there is any point in another try. */
static bool wait_for_room(transfer *x, unsigned *turns)
{
    const node *const n = x->flow.team->node;
    if (x->offers ? !withdraw_if_due(x) : !x->steps->send || x->window == STAGED_BYTES)
        return false;
    const bool is_impatient = ++*turns > (n->crowded ? CROWDED_PATIENCE : PATIENCE);
    if (x->offers && is_impatient && !x->next)
        return false;
    if (!x->offers && (is_impatient || x->call.overtakes || x->withdraws))
        x->window = STAGED_BYTES;
    else if (n->crowded)
        sched_yield();
    else
        relax();
    return true;
}

static transfer *first_ended(const nonblocking_queue *all, transfer *urgent)
{
    return transfer_has_ended(all->oldest)        ? all->oldest
           : urgent && transfer_has_ended(urgent) ? urgent
                                                  : NULL;
}

static void advance(nonblocking_queue *all, bool receives, transfer *urgent)
{
    channel *const c = all->oldest->call.channel;
    send_next(all); /* a round ahead, so that nobody waits for a flag */
    for (unsigned turns = 0; c->failure == STATUS_DONE;) {
        const bool has_sent = send_next(all);
        c->awaited = NOBODY;
        if ((receives && receive_next(all, urgent)) || has_sent)
            turns = 0;
        else if (!all->unsent || !wait_for_room(all->unsent, &turns))
            break;
        if (first_ended(all, urgent))
            return;
    }
    if (++all->stalls % STALLS_BETWEEN_AUDITS)
        return;
    channel_audit(c);
    if (all->unsent && all->unsent->next) /* its receivers may be waiting for a later call */
        all->unsent->withdraws = true;
}

bool nonblocking_advance_lone(nonblocking_queue *all, bool spins)
{
    transfer *const x = all->oldest;
    channel *const c = x->call.channel;
    c->awaited = NOBODY;
    transfer_send(x);
    while (!transfer_receive(x) && spins && c->awaited != NOBODY && channel_spin(c))
        c->awaited = NOBODY;
    if (!transfer_has_ended(x))
        return false;
    all->oldest = all->unsent = NULL;
    channel_end(c);
    return true;
}

transfer *nonblocking_advance(nonblocking_queue *all, bool receives, transfer *urgent)
{
    if (!all->oldest)
        return NULL;
    stopwatch *const timing = &all->oldest->stopwatch;
    if (timing->contest)
        stopwatch_resume(timing);
    if (!first_ended(all, urgent))
        advance(all, receives, urgent);
    if (timing->contest)
        stopwatch_pause(timing);
    transfer *const x = first_ended(all, urgent);
    if (!x)
        return NULL;
    *(x->previous ? &x->previous->next : &all->oldest) = x->next;
    *(x->next ? &x->next->previous : &all->newest) = x->previous;
    if (all->unsent == x)
        all->unsent = x->next;
    if (!all->oldest) {
        channel_end(x->call.channel);
    } else if (all->oldest->call.overtakes) {
        channel_finish_step(x->call.channel, all->oldest->call.first - 1);
        all->oldest->call.overtakes = false;
    }
    return x;
}
