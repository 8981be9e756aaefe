#include "diagnostics/call_signature.h"

#include "core/edge_blocks.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CALL_FREE = COLLECTIVES * FORMS, CALL_FINALIZE };

static uint64_t scrambled(uint64_t x)
{
    x = (x + 1) * 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9u;
    return x ^ x >> 32;
}

static uint64_t pair_hash(uint64_t sender, uint64_t receiver)
{
    return scrambled(sender << 32 | receiver) | 1;
}

static void count_pair(call_signature *to, int sender, int receiver, uint64_t excess)
{
    to->excess += excess;
    to->by_sender += excess * (uint64_t)sender;
    to->by_receiver += excess * (uint64_t)receiver;
    to->by_hash += excess * pair_hash((uint64_t)sender, (uint64_t)receiver);
}

static void count_pairs(call_signature *to, const problem *x)
{
    const bool swaps = x->in_place && is_all_to_all(x->collective);
    const size_t *const sent = swaps ? x->out_starts : x->in_starts, *const due = x->out_starts;
    for (int peer = 0; peer < x->ranks; peer++) {
        if (sent)
            count_pair(to, x->rank, peer, sent[peer + 1] - sent[peer]);
        if (due)
            count_pair(to, peer, x->rank, due[peer] - due[peer + 1]);
    }
    if (is_gather(x->collective))
        count_pair(to, x->rank, x->root, x->own_bytes);
    if (is_scatter(x->collective))
        count_pair(to, x->root, x->rank, -x->own_bytes);
}

static void count_edges(call_signature *to, const problem *x)
{
    const edge_list *const in = &x->neighborhood->sources;
    const edge_list *const out = &x->neighborhood->destinations;
    for (int edge = 0; edge < out->degree; edge++)
        if (out->ranks[edge] != NOBODY)
            count_pair(to, x->rank, out->ranks[edge], block_to_send(x, edge).bytes);
    for (int edge = 0; edge < in->degree; edge++)
        if (in->ranks[edge] != NOBODY)
            count_pair(to, in->ranks[edge], x->rank, -place_to_fill(x, edge).bytes);
}

static uint64_t digest(const size_t *starts, int ranks)
{
    uint64_t hash = 0;
    for (int i = 0; i <= ranks; i++)
        hash = scrambled(hash ^ starts[i]);
    return hash;
}

static uint64_t *begin(call_signature *result, uint64_t called, int rank)
{
    memset(result, 0, sizeof *result); /* its padding travels too */
    result->parties[0].facts[FACT_CALL] = called;
    result->parties[0].size = 1;
    result->parties[0].first_ranks[0] = rank;
    return result->parties[0].facts;
}

void call_signature_of_call(call_signature *result, const call *c, form shape, int rank)
{
    const problem *const x = &c->problem;
    const collective which = x->collective;
    uint64_t *const facts = begin(result, (uint64_t)which * FORMS + shape, rank);
    if (x->remote_ranks)
        return;
    facts[FACT_ROOT] = (uint64_t)x->root;
    facts[FACT_OPERATION] = c->reducer ? c->reducer->operation : 0;
    facts[FACT_BYTES] = x->bytes;
    facts[FACT_IN_PLACE] = x->in_place && is_all_to_all(which);
    if (all_list_sizes(which))
        facts[FACT_COUNTS] = digest(is_gather(which) ? x->out_starts : x->in_starts, x->ranks);
    if (is_neighborhood(which))
        count_edges(result, x);
    else if (only_pairs_know_sizes(which))
        count_pairs(result, x);
}

void call_signature_of_leaving(call_signature *result, bool finalizes, int rank)
{
    begin(result, finalizes ? CALL_FINALIZE : CALL_FREE, rank);
}

static void join(call_signature *to, const party *more)
{
    party *p = to->parties;
    while (p < to->parties + MOST_PARTIES && p->size &&
           memcmp(p->facts, more->facts, sizeof p->facts) != 0)
        p++;
    if (p == to->parties + MOST_PARTIES) {
        to->unplaced += more->size;
        return;
    }
    memcpy(p->facts, more->facts, sizeof p->facts);
    for (int i = 0; i < more->size && p->size + i < RANKS_KEPT; i++)
        p->first_ranks[p->size + i] = more->first_ranks[i];
    p->size += more->size;
}

void call_signature_merge(call_signature *result, const call_signature *lower,
                          const call_signature *higher)
{
    call_signature sum;
    memcpy(&sum, lower, sizeof sum);
    for (int i = 0; i < MOST_PARTIES && higher->parties[i].size; i++)
        join(&sum, &higher->parties[i]);
    sum.unplaced += higher->unplaced;
    sum.excess += higher->excess;
    sum.by_sender += higher->by_sender;
    sum.by_receiver += higher->by_receiver;
    sum.by_hash += higher->by_hash;
    memcpy(result, &sum, sizeof sum);
}

static function_text name_of_call(uint64_t called)
{
    if (called >= CALL_FREE)
        return called == CALL_FREE ? (function_text){"MPI_Comm_free"}
                                   : (function_text){"MPI_Finalize"};
    return function_name((collective)(called / FORMS), (form)(called % FORMS));
}

static void tell_fact(error_text *to, fact which, uint64_t value, bool of_majority)
{
    static const char *const operations[OPERATIONS + 1] = {
        "MPI_SUM",    "MPI_PROD",   "MPI_MIN",           "MPI_MAX", "MPI_LAND",
        "MPI_LOR",    "MPI_LXOR",   "MPI_BAND",          "MPI_BOR", "MPI_BXOR",
        "MPI_MINLOC", "MPI_MAXLOC", "a user's operation"};
    if (which == FACT_CALL)
        append_error(to, "%s", name_of_call(value).text);
    else if (which == FACT_ROOT)
        append_error(to, "root %" PRIu64, value);
    else if (which == FACT_OPERATION)
        append_error(to, "%s", operations[value]);
    else if (which == FACT_BYTES)
        append_error(to, "%" PRIu64 " byte%s", value, value == 1 ? "" : "s");
    else if (which == FACT_COUNTS)
        append_error(to, of_majority ? "another" : "one list of counts");
    else
        append_error(to, value ? "MPI_IN_PLACE" : "a send buffer");
}

/* Leaving never counts as the majority's call, so that the message names a collective. */
static const party *majority(const call_signature *all)
{
    const party *most = all->parties;
    for (const party *p = all->parties; p < all->parties + MOST_PARTIES && p->size; p++)
        if (p->facts[FACT_CALL] < CALL_FREE &&
            (p->size > most->size || most->facts[FACT_CALL] >= CALL_FREE))
            most = p;
    return most;
}

function_text call_signature_function(const call_signature *all)
{
    return name_of_call(majority(all)->facts[FACT_CALL]);
}

static bool pairs_agree(const call_signature *all, error_text *why)
{
    const int64_t excess = (int64_t)all->excess;
    if (!excess && !all->by_hash)
        return true;
    const bool fewer = excess < 0;
    const uint64_t size = fewer ? -all->excess : all->excess;
    const uint64_t sender = size ? (fewer ? -all->by_sender : all->by_sender) / size : 0;
    const uint64_t receiver = size ? (fewer ? -all->by_receiver : all->by_receiver) / size : 0;
    if (all->by_hash != all->excess * pair_hash(sender, receiver))
        return set_error(why, "several ranks send other byte counts than their receivers expect");
    return set_error(why,
                     "rank %" PRIu64 " sends %" PRIu64 " byte%s %s than rank %" PRIu64 " expects",
                     sender, size, size == 1 ? "" : "s", fewer ? "fewer" : "more", receiver);
}

bool call_signature_agrees(const call_signature *all, error_text *why)
{
    const party *const most = majority(all);
    bool differs[FACTS] = {false}, agreed = true;
    *why->text = '\0';
    for (const party *p = all->parties; p < all->parties + MOST_PARTIES && p->size; p++) {
        fact which = 0;
        while (which < FACTS && p->facts[which] == most->facts[which])
            which++;
        /* A rank may leave for good where others free the communicator first. */
        if (which == FACTS || most->facts[FACT_CALL] >= CALL_FREE)
            continue;
        name_ranks(why, p->first_ranks, smaller((size_t)p->size, RANKS_KEPT), (size_t)p->size);
        append_error(why, which == FACT_CALL ? (p->size == 1 ? " calls " : " call ")
                                             : (p->size == 1 ? " has " : " have "));
        tell_fact(why, which, p->facts[which], false);
        append_error(why, ", ");
        differs[which] = true;
        agreed = false;
    }
    if (agreed)
        return pairs_agree(all, why);
    if (all->unplaced)
        name_ranks(why, most->first_ranks, smaller((size_t)most->size, RANKS_KEPT),
                   (size_t)most->size);
    const char *separator = all->unplaced ? " " : "the others ";
    for (fact which = 0; which < FACTS; which++)
        if (differs[which]) {
            append_error(why, "%s", separator);
            tell_fact(why, which, most->facts[which], true);
            separator = " and ";
        }
    return all->unplaced && append_error(why, "; %d more not compared", all->unplaced);
}
