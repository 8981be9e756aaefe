#include "verify/envelopes.h"

#include "exec/neighbor/envelope.h"
#include "exec/neighbor/exchange.h"
#include "verify/shm/data.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { CALLS = 3 };

/* A send or a receive. */
typedef struct posting {
    int peer;
    char *data;
    size_t bytes, unused, number;
    bool is_matched, is_truncated;
    TAILQ_ENTRY(posting) link;
} posting;

typedef struct {
    transport transport; /* first, so that its functions can find the rest */
    struct trial *trial;
    int rank, calls;
    bool is_in_call;
    call call;
    exchange_terms terms;
    exchange exchange;
    TAILQ_HEAD(posting_list, posting) open[2]; /* its receives and its sends, until they end */
    size_t posted, cause;
} member;

typedef struct trial {
    const scenario *scenario;
    const method *how;
    const envelope_recorder *recorder; /* or NULL */
    shm_data data;
    member *members;
    uint64_t dice;
    bool has_moved;
} trial;

static size_t roll(trial *t, size_t sides)
{
    return ((t->dice = t->dice * 6364136223846793005u + 1442695040888963407u) >> 33) % sides;
}

/* ---- The transport ---- */

static void match(trial *t, posting *sent, posting *received, int receiver)
{
    received->is_truncated = sent->bytes > received->bytes;
    received->unused = received->bytes - (received->is_truncated ? 0 : sent->bytes);
    if (sent->bytes && !received->is_truncated)
        memcpy(received->data, sent->data, sent->bytes);
    sent->is_matched = received->is_matched = true;
    if (t->recorder)
        t->recorder->match(t->recorder->subject, receiver, received->number, sent->bytes);
}

static status post(member *m, bool sends, int peer, char *data, size_t bytes,
                   transport_request *request)
{
    trial *const t = m->trial;
    const step s = {sends ? STEP_SEND : STEP_RECV, peer, .from = {AREA_IN, 0, sends ? bytes : 0}};
    if (peer < 0 || peer >= t->scenario->ranks || peer == m->rank)
        return STATUS_TRANSPORT_FAILED;
    posting *const p = malloc(sizeof *p);
    if (!p || (t->recorder && !t->recorder->post(t->recorder->subject, m->rank, s, m->cause))) {
        free(p);
        return STATUS_NO_MEMORY;
    }
    *p = (posting){peer, data, bytes, .number = m->posted++};
    TAILQ_INSERT_TAIL(&m->open[sends], p, link);
    *request = (transport_request)p;
    posting *other = TAILQ_FIRST(&t->members[peer].open[!sends]);
    while (other && (other->peer != m->rank || other->is_matched))
        other = TAILQ_NEXT(other, link);
    if (other)
        match(t, sends ? p : other, sends ? other : p, sends ? peer : m->rank);
    return STATUS_DONE;
}

static status send_to(transport *t, int peer, const void *from, size_t bytes, send_mode mode,
                      transport_request *request)
{
    (void)mode;
    return post((member *)t, true, peer, (char *)from, bytes, request);
}

static status receive_from(transport *t, int peer, void *to, size_t bytes,
                           transport_request *request)
{
    return post((member *)t, false, peer, to, bytes, request);
}

static void abandon(transport *t, transport_request request)
{
    for (int sends = 0; sends < 2; sends++) {
        struct posting_list *const list = &((member *)t)->open[sends];
        posting *p = TAILQ_FIRST(list);
        while (p && (transport_request)p != request)
            p = TAILQ_NEXT(p, link);
        if (p)
            TAILQ_REMOVE(list, p, link);
        free(p);
    }
}

/* One message ends at a time, so what is posted next has one cause. */
static status test(transport *t, transport_request *requests, size_t *unused, size_t count)
{
    member *const m = (member *)t;
    for (size_t tried = 0, first = roll(m->trial, count); tried < count; tried++) {
        const size_t i = (first + tried) % count;
        const posting p = *(posting *)requests[i];
        if (!p.is_matched)
            continue;
        abandon(t, requests[i]);
        requests[i] = 0;
        unused[i] = p.unused;
        m->cause = p.number;
        m->trial->has_moved = true;
        return p.is_truncated ? STATUS_TRUNCATED : STATUS_DONE;
    }
    return STATUS_DONE;
}

/* ---- The ranks ---- */

static neighborhood *neighborhood_of(const trial *t, int rank)
{
    return (neighborhood *)t->data.roles[rank].problem.neighborhood;
}

static bool choose_relays(const trial *t, int rank, const circle *all)
{
    neighborhood *const n = neighborhood_of(t, rank);
    const placement *const where = t->scenario->placement;
    const partner *const partners = n->destinations.partners;
    circle circles[MOST_EDGES] = {{0}};
    relay_choice choices[MOST_EDGES];
    for (int i = 0; i < n->destinations.partner_count; i++)
        if (is_mutual_across_nodes(n, where, partners[i].rank))
            circles[i] = all[partners[i].rank];
    if (!relays_choose(n, where, circles, choices))
        return false;
    for (int i = 0; i < n->destinations.partner_count; i++)
        if (is_mutual_across_nodes(n, where, partners[i].rank))
            relays_follow(neighborhood_of(t, partners[i].rank), rank, choices[i]);
    return true;
}

static bool choose_all_relays(const trial *t)
{
    const scenario *const s = t->scenario;
    if (!s->placement || is_grid(s->topology))
        return true;
    circle *const all = calloc((size_t)s->ranks, sizeof *all);
    int *const ranks = calloc((size_t)s->ranks * MOST_EDGES, sizeof *ranks);
    bool chosen = all && ranks;
    for (int rank = 0; chosen && rank < s->ranks; rank++)
        all[rank] = relays_circle(neighborhood_of(t, rank), s->placement,
                                  ranks + (size_t)rank * MOST_EDGES);
    for (int rank = 0; chosen && rank < s->ranks; rank++)
        chosen = choose_relays(t, rank, all);
    free(all);
    free(ranks);
    return chosen;
}

static bool take_turn(trial *t, member *m, error_text *why)
{
    status outcome;
    if (m->is_in_call) {
        outcome = exchange_advance(&m->exchange);
    } else {
        m->call = shm_data_fill(&t->data, m->rank, m->calls);
        m->cause = NO_STEP;
        t->has_moved = true;
        outcome = exchange_start(&m->exchange, &m->transport, &m->terms);
    }
    if ((m->is_in_call = outcome == STATUS_PENDING))
        return true;
    error_text cause = {"the call fails"};
    return (outcome == STATUS_DONE && shm_data_check(&t->data, m->rank, m->calls++, &cause)) ||
           set_error(why, "rank %d: %s", m->rank, cause.text);
}

/* Until nothing moves. Some ranks get many turns in a row. */
static bool take_turns(trial *t, int absent, error_text *why)
{
    do {
        t->has_moved = false;
        for (member *m = t->members; m < t->members + t->scenario->ranks; m++)
            for (size_t turns = roll(t, 4) ? 1 : 32;
                 turns > 0 && m->rank != absent && m->calls < t->data.calls; turns--)
                if (!take_turn(t, m, why))
                    return false;
    } while (t->has_moved);
    return true;
}

static bool run(trial *t, error_text *why)
{
    const int ranks = t->scenario->ranks;
    const int late = t->recorder ? NOBODY : (int)roll(t, (size_t)ranks);
    if (!take_turns(t, late, why))
        return false;
    for (int rank = 0; late != NOBODY && rank < ranks; rank++) {
        const neighborhood *const n = neighborhood_of(t, rank);
        if (!t->members[rank].calls && rank != late && !find_partner(&n->sources, late) &&
            !find_partner(&n->destinations, late))
            return set_error(why, "rank %d waits for rank %d, which is no neighbour", rank, late);
    }
    if (!take_turns(t, NOBODY, why))
        return false;
    for (int rank = 0; rank < ranks; rank++)
        if (t->members[rank].calls < t->data.calls)
            return set_error(why, "rank %d, call %d: deadlock", rank, t->members[rank].calls);
    return shm_data_is_all_poison(&t->data) ||
           set_error(why, "a rank wrote outside the buffers, or after their call had ended");
}

static void dismiss(member *m)
{
    if (m->is_in_call)
        exchange_cancel(&m->exchange);
    exchange_free(&m->exchange);
}

bool record_envelopes(const scenario *s, const method *how, const envelope_recorder *recorder,
                      error_text *why)
{
    if (shm_data_bytes(s) > MOST_SHM_BYTES)
        return set_error(why, "the buffers would take more than %s",
                         format_bytes(MOST_SHM_BYTES).text);
    trial t = {s, how, recorder, .members = calloc((size_t)s->ranks, sizeof(member)),
               .dice = s->bytes * 8191 + (uint64_t)s->ranks + how->value[PARAMETER_FRAGMENT]};
    for (int rank = 0; t.members && rank < s->ranks; rank++) {
        member *const m = &t.members[rank];
        *m = (member){{send_to, receive_from, test, .abandon = abandon},
                      &t,
                      .rank = rank,
                      .terms = {&m->call, how}};
        TAILQ_INIT(&m->open[0]);
        TAILQ_INIT(&m->open[1]);
    }
    const bool right =
        shm_data_make(&t.data, s, recorder ? 1 : CALLS) && t.members && choose_all_relays(&t)
            ? run(&t, why)
            : set_error(why, "out of memory");
    for (int rank = 0; t.members && rank < s->ranks; rank++)
        dismiss(&t.members[rank]);
    free(t.members);
    shm_data_free(&t.data);
    return right;
}

bool verify_envelopes(const scenario *s, const method *how, error_text *why)
{
    error_text cause;
    if (record_envelopes(s, how, NULL, &cause))
        return true;
    set_error(why, "%s %s on ", collective_name(s->collective), method_format(how).text);
    scenario_describe(s, why);
    return append_error(why, ": %s", cause.text);
}
