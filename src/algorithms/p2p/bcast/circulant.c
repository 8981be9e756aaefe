/* Segments go round a circulant graph in the fewest rounds: it fills as quickly as a binomial tree,
 * and then each link carries each byte once, as in a chain. */
#include "algorithms/parts.h"
#include "plan/shapes/broadcast_schedule.h"

static void bcast_circulant(plan *p, const task *x)
{
    if (x->ranks == 1)
        return;
    const size_t segments = segment_count(x->out, x->segment);
    const broadcast_schedule *const s =
        broadcast_schedule_of(x->ranks, behind(x->rank, x->root, x->ranks));
    size_t i;
    if (!plan_rounds(p, broadcast_rounds(s, segments), &i))
        return;
    const broadcast_round r = broadcast_round_at(s, segments, i);
    plan_recv(p, ahead(x->root, r.source, x->ranks), segment(x->out, x->segment, r.received));
    plan_send(p, ahead(x->root, r.target, x->ranks), segment(x->out, x->segment, r.sent));
}

/* A rank may have to pass on at once what it has just received, so the rounds that it holds hide
 * only a part of each hop's latency. */
estimate circulant_pipeline_cost(const setting *s)
{
    ASSUME(s->ranks > 1);
    const size_t skips = levels_to(s->ranks, 2), count = piece_count(s->bytes, s->segment);
    const size_t piece = divide_up(s->bytes, count);
    estimate phase = {0}, first = {0};
    for (size_t run = s->ranks, skip; run > 1; run = skip) {
        skip = divide_up(run, 2);
        const size_t out = leaving(s, skip, 1);
        const size_t senders = s->cycle         ? divide_up(run - skip, s->cycle)
                               : run > s->crowd ? run - skip
                                                : 0;
        first = then(first, one_message(s, piece, smaller(out, senders)));
        first.work += piece * s->summing;
        phase = then(phase, swap(s, 1, piece, out));
        phase.work += between_switches(s, piece, skip);
    }
    duration each = longer(phase.work / skips, total(phase) / (skips + ROUNDS_HELD));
    /* TCP buffers what is sent, so rounds drift into each other and collide at the receivers. */
    each += s->is_stream ? each / 8 : 0;
    return (estimate){first.lead, first.work + (count - 1) * (each + 2 * STEP_TIME),
                      .scratch = s->summing ? smaller(count, 3 * skips) * piece : 0,
                      .peers = 2 * skips,
                      .effort = count * (phase.effort - phase.effort / s->ranks) / skips};
}

ALGORITHM(BCAST, circulant, bcast_circulant, circulant_pipeline_cost, 0, SEGMENT(32 * KiB));
