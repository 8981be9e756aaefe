#include "trial.h"

#include <stdlib.h>
#include <string.h>

enum { WORD = 8, SPOILT = 0xA5 };

/* Three bytes in every six, so that elements and words are cut differently. */
enum { RUN_BYTES = 3 };
static const layout gapped = {.element.size = RUN_BYTES, .extent = 2 * RUN_BYTES};

uint64_t draw(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    const uint64_t mixed = (*seed ^ *seed >> 32) * 0x9E3779B97F4A7C15U;
    return mixed ^ mixed >> 29;
}

trial random_trial(collective which, int ranks, size_t most_bytes, uint64_t *seed)
{
    trial t = {.collective = which, .ranks = ranks};
    t.root = collective_has_root(which) ? (int)(draw(seed) % ranks) : 0;
    t.bytes = draw(seed) % 16 ? draw(seed) % (most_bytes + 1) : 0;
    t.in_place = which != BARRIER && which != BCAST && draw(seed) % 3 == 0;
    t.gaps = draw(seed) % 2 ? draw(seed) : 0;
    t.seed = draw(seed);
    return t;
}

typedef struct {
    int first, size;
} side;

static side own_side(const trial *t, int p)
{
    return p < t->ranks ? (side){0, t->ranks} : (side){t->ranks, t->remote_ranks};
}

static side partners(const trial *t, int p)
{
    return own_side(t, t->remote_ranks && p < t->ranks ? t->ranks : 0);
}

int process_of_peer(const trial *t, int process, int peer)
{
    const side own = own_side(t, process);
    return peer < own.size ? own.first + peer : partners(t, process).first + peer - own.size;
}

static size_t size_of(const trial *t)
{
    return collective_reduces(t->collective) ? t->bytes / WORD * WORD : t->bytes;
}

static bool scatters_sum(const trial *t)
{
    return t->collective == REDUCE_SCATTER || t->collective == REDUCE_SCATTER_BLOCK;
}

/* Of a reduce-scatter's result. Both groups' blocks add up to the same. */
static size_t share_of(const trial *t, int p)
{
    const side own = own_side(t, p);
    const size_t even = size_of(t) * (t->remote_ranks ? partners(t, p).size : 1);
    const int rank = p - own.first;
    if (t->collective == REDUCE_SCATTER_BLOCK || (rank ^ 1) >= own.size)
        return even;
    return rank % 2 ? 0 : 2 * even;
}

/* How much of the result at `to` comes from `from`. */
static size_t flow(const trial *t, int from, int to)
{
    switch (t->collective) {
    case BARRIER:
        return 0;
    case BCAST:
    case SCATTER:
        return from == t->root ? t->bytes : 0;
    case REDUCE:
    case GATHER:
        return to == t->root ? size_of(t) : 0;
    case SCATTERV:
        return from == t->root ? t->bytes * ((to + 1) % 3) : 0;
    case GATHERV:
        return to == t->root ? t->bytes * ((from + 1) % 3) : 0;
    case ALLGATHERV:
        return t->bytes * ((from + 1) % 3);
    case ALLTOALLV:
    case ALLTOALLW:
        return t->bytes * ((from + (t->in_place ? 1 : 2) * to + 1) % 3);
    case SCAN:
    case EXSCAN:
        return from < to + (t->collective == SCAN) ? size_of(t) : 0;
    default:
        return scatters_sum(t) ? share_of(t, to) : size_of(t);
    }
}

static bool deals_blocks(const trial *t)
{
    const collective c = t->collective;
    return c == SCATTER || c == SCATTERV || c == ALLTOALL || c == ALLTOALLV || c == ALLTOALLW ||
           scatters_sum(t);
}

/* Where that flow begins in the input of `from`. */
static size_t flow_offset(const trial *t, int from, int to)
{
    size_t offset = 0;
    for (int p = partners(t, from).first; deals_blocks(t) && p < to; p++)
        offset += flow(t, from, p);
    return offset;
}

static size_t input_size(const trial *t, int p)
{
    const side others = partners(t, p);
    size_t bytes = t->collective == EXSCAN ? size_of(t) : 0;
    for (int to = others.first; to < others.first + others.size; to++)
        bytes = larger(bytes, flow_offset(t, p, to) + flow(t, p, to));
    return bytes;
}

static char *input_of(const trial *t, int p)
{
    const size_t words = divide_up(input_size(t, p), WORD);
    uint64_t *const data = malloc(words * WORD + 1), seed = t->seed + 1000003U * p;
    for (size_t i = 0; i < words; i++) {
        data[i] = draw(&seed);
        const double real = (double)(int64_t)data[i] / (double)(1 + data[i] % 100000);
        if (t->reduction == SUM_OF_DOUBLES)
            memcpy(&data[i], &real, WORD);
    }
    return (char *)data;
}

/* A word is the map x -> a x + b. */
static void chain_maps(const reducer *r, void *out, const void *left, const void *right,
                       size_t count)
{
    for (size_t at = 0; at < count * r->unit; at += WORD) {
        uint32_t f[2], g[2];
        memcpy(f, (const char *)left + at, WORD);
        memcpy(g, (const char *)right + at, WORD);
        const uint32_t both[2] = {f[0] * g[0], f[1] * g[0] + g[1]};
        memcpy((char *)out + at, both, WORD);
    }
}

static reducer reducer_of(const trial *t)
{
    if (t->reduction == CHAIN_OF_MAPS)
        return (reducer){.apply = chain_maps, .operation = OPERATIONS, .unit = WORD};
    const element type = t->reduction == SUM_OF_DOUBLES ? ELEMENT_DOUBLE : ELEMENT_U64;
    return (reducer){reduce_kernel_for(OP_SUM, type), NULL, OP_SUM, type, WORD, false};
}

problem trial_problem(const trial *t, int process)
{
    const side own = own_side(t, process);
    const collective c = t->collective;
    const bool rooted = collective_has_root(c);
    problem x = {.collective = c,
                 .ranks = own.size,
                 .rank = process - own.first,
                 .root = t->root,
                 .remote_ranks = t->remote_ranks ? partners(t, process).size : 0,
                 .bytes = c == BARRIER ? 0 : size_of(t),
                 .unit = collective_reduces(c) ? WORD : 1,
                 .commutes = t->reduction != CHAIN_OF_MAPS,
                 .in_place = t->in_place && (!rooted || process == t->root)};
    if (t->remote_ranks && rooted && process < t->ranks)
        x.root = process == t->root ? ROOT_IS_ME : ROOT_IS_BESIDE_ME;
    if (t->remote_ranks && (c == ALLGATHER || c == ALLTOALL))
        x.remote_bytes = x.bytes;
    if (c == GATHERV || c == SCATTERV || c == ALLGATHERV)
        x.own_bytes = c == SCATTERV ? flow(t, t->root, process) : flow(t, process, t->root);
    if (c == GATHERV || c == SCATTERV || c == ALLTOALLV || c == ALLTOALLW)
        x.bytes = 0;
    if (scatters_sum(t))
        x.bytes = c == REDUCE_SCATTER ? input_size(t, process) : share_of(t, process);
    return x;
}

static void expect(part *p, const trial *t, int process)
{
    const side others = partners(t, process);
    const bool reduces = collective_reduces(t->collective);
    for (int i = 0; i < others.size; i++)
        p->out_starts[i + 1] = p->out_starts[i] + flow(t, others.first + i, process);
    p->expected = malloc(p->out_starts[others.size] + 1);
    for (int i = 0; i < others.size; i++) {
        const size_t bytes = flow(t, others.first + i, process);
        if (!bytes)
            continue;
        char *const input = input_of(t, others.first + i);
        const char *const from = input + flow_offset(t, others.first + i, process);
        if (reduces && p->expected_bytes) {
            combine(&p->reducer, p->expected, p->expected, from, bytes);
        } else {
            memcpy(p->expected + p->expected_bytes, from, bytes);
            p->expected_bytes += bytes;
        }
        free(input);
    }
}

static void set_starts(part *p, const trial *t, int process)
{
    const collective c = t->collective;
    const side to = c == REDUCE_SCATTER ? own_side(t, process) : partners(t, process);
    for (int i = 0; i < to.size; i++)
        p->in_starts[i + 1] = p->in_starts[i] + flow(t, process, to.first + i);
    const bool pairs = c == ALLTOALLV || c == ALLTOALLW, is_root = process == t->root;
    if (c == REDUCE_SCATTER || (pairs && !t->in_place) || (c == SCATTERV && is_root))
        p->call.problem.in_starts = p->in_starts;
    if (c == ALLGATHERV || pairs || (c == GATHERV && is_root))
        p->call.problem.out_starts = p->out_starts;
    if (c == ALLGATHERV)
        p->call.problem.bytes = p->expected_bytes;
}

static size_t memory_bytes(const buffer *b, size_t packed)
{
    return b->layout ? divide_up(packed, RUN_BYTES) * gapped.extent : packed;
}

static buffer make_buffer(size_t bytes, bool has_gaps)
{
    buffer b = {.layout = has_gaps ? &gapped : NULL};
    b.base = bytes ? malloc(memory_bytes(&b, bytes)) : NULL;
    return b;
}

part *part_create(const trial *t, int process)
{
    part *const p = calloc(1, sizeof *p);
    const problem x = p->call.problem = trial_problem(t, process);
    p->reducer = reducer_of(t);
    p->call.reducer = collective_reduces(x.collective) ? &p->reducer : NULL;
    p->in_starts = calloc(t->ranks + t->remote_ranks + 1, sizeof(size_t));
    p->out_starts = calloc(t->ranks + t->remote_ranks + 1, sizeof(size_t));
    p->input = input_of(t, process);
    p->input_bytes = input_size(t, process);
    expect(p, t, process);
    set_starts(p, t, process);

    const bool scatters = x.collective == SCATTER || x.collective == SCATTERV;
    if (x.in_place && scatters)
        p->expected_bytes = 0;
    if (x.in_place && !deals_blocks(t) && !p->call.reducer)
        p->input_offset = p->out_starts[x.rank];
    const bool shares_buffer = x.collective == BCAST || (x.in_place && !scatters);
    p->in_bytes = shares_buffer ? 0 : p->input_bytes;
    p->out_bytes = larger(p->expected_bytes, shares_buffer ? p->input_bytes : 0);
    p->call.in = make_buffer(p->in_bytes, t->gaps >> 2 * process % 64 & 1);
    p->call.out = make_buffer(p->out_bytes, t->gaps >> 2 * process % 64 & 2);
    part_reset(p);
    return p;
}

void part_reset(part *p)
{
    if (p->out_bytes)
        memset(p->call.out.base, SPOILT, memory_bytes(&p->call.out, p->out_bytes));
    buffer_write(p->in_bytes ? &p->call.in : &p->call.out, p->input_offset, p->input_bytes,
                 p->input);
}

static bool holds(const buffer *b, const char *packed, size_t bytes)
{
    if (!b->layout)
        return !bytes || !memcmp(b->base, packed, bytes);
    for (size_t i = 0; i < bytes; i++)
        if (b->base[i / gapped.element.size * gapped.extent + i % gapped.element.size] != packed[i])
            return false;
    return true;
}

bool part_is_right(const part *p)
{
    for (size_t i = 0; p->call.out.layout && i < memory_bytes(&p->call.out, p->out_bytes); i++)
        if (i % gapped.extent >= RUN_BYTES && p->call.out.base[i] != (char)SPOILT)
            return false;
    return holds(&p->call.out, p->expected, p->expected_bytes) &&
           holds(&p->call.in, p->input, p->in_bytes);
}

uint64_t part_digest(const part *p)
{
    uint64_t digest = 0;
    for (size_t at = 0; at + WORD <= p->expected_bytes; at += WORD) {
        uint64_t word;
        buffer_read(&p->call.out, at, WORD, &word);
        digest = draw(&digest) ^ word;
    }
    return digest;
}

void part_free(part *p)
{
    free(p->call.in.base);
    free(p->call.out.base);
    free(p->in_starts);
    free(p->out_starts);
    free(p->input);
    free(p->expected);
    free(p);
}

method random_method(const algorithm *a, size_t bytes, uint64_t *seed)
{
    method how = method_of(a);
    for (parameter i = 0; i < PARAMETERS; i++) {
        const parameter_range *const range = &parameter_ranges[i];
        if (algorithm_takes(a, i) && draw(seed) % 3)
            how.value[i] = range->is_bytes ? bytes / (1 + draw(seed) % 40) + draw(seed) % 8
                                           : range->least + draw(seed) % 4;
    }
    return how;
}
