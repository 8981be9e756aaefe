/* One compare-and-swap both counts an event and takes the whole list of waiting triggers. The
 * caller keeps those that are due and puts the others back, unless the count has meanwhile
 * reached one of them. Posting is the same putting back, so no wake-up can be lost.
 *
 * With no trigger waiting, that swap is the last touch of the word. So the owner may free a counter
 * as soon as it has seen the last count, however slow the rank that made it. */
#include "exec/offload/devices/shm/counter.h"

/* From the top: the count, the failure, and the list as a segment and a cache line within it. */
enum { COUNT_BITS = 25, LINK_BITS = 38, LINE_BITS = 28, REF_OFFSET_BITS = 48 };
enum { COUNT_MASK = (1 << COUNT_BITS) - 1 };
#define ONE ((uint64_t)1 << (64 - COUNT_BITS))
#define FAILED ((uint64_t)1 << LINK_BITS)
#define LINK (FAILED - 1)
#define LINE (((uint64_t)1 << LINE_BITS) - 1)

static uint32_t count_of(uint64_t word)
{
    return (uint32_t)(word / ONE);
}

static uint64_t link_to(pool_ref ref)
{
    return ((ref >> REF_OFFSET_BITS << LINE_BITS) | (ref / CACHE_LINE & LINE)) & LINK;
}

static pool_ref list_of(uint64_t word)
{
    return ((word & LINK) >> LINE_BITS << REF_OFFSET_BITS) | (word & LINE) * CACHE_LINE;
}

bool counter_can_link(pool_ref ref)
{
    return list_of(link_to(ref)) == ref;
}

/* How many events are missing. */
static uint32_t distance(uint64_t word, uint32_t threshold)
{
    const uint32_t ahead = (threshold - count_of(word)) & COUNT_MASK;
    return ahead > COUNT_MASK / 2 ? 0 : ahead;
}

/* Moves the due triggers of a list to the executor. Returns the last of the others, if any, and
 * their nearest threshold. */
static trigger *take_due(executor *e, pool_ref *list, uint64_t word, uint32_t *nearest)
{
    trigger *last = NULL;
    while (*list) {
        const pool_ref ref = *list;
        trigger *const t = reach(e, ref);
        if (distance(word, t->threshold)) {
            if (!last || distance(word, t->threshold) < distance(word, *nearest))
                *nearest = t->threshold;
            last = t;
            list = &t->next;
        } else {
            *list = t->next;
            t->failed = word & FAILED;
            t->next = e->due;
            e->due = ref;
        }
    }
    return last;
}

static void put_back(executor *e, shared_counter *c, pool_ref list, uint64_t word)
{
    uint32_t nearest = 0;
    for (trigger *last; (last = take_due(e, &list, word, &nearest)); last->next = 0) {
        do {
            last->next = list_of(word);
            if (atomic_compare_exchange_weak(c, &word, (word & ~LINK) | link_to(list)))
                return;
        } while (distance(word, nearest));
    }
}

void counter_add(executor *e, shared_counter *c, bool failed)
{
    /* A wrong guess fetches the line for writing, where a load would fetch it twice. */
    uint64_t before = 0, after;
    do
        after = ((before + ONE) & ~LINK) | (failed ? FAILED : 0);
    while (!atomic_compare_exchange_weak(c, &before, after));
    put_back(e, c, list_of(before), after);
}

void counter_await(executor *e, shared_counter *c, pool_ref waiter, uint64_t threshold)
{
    trigger *const t = reach(e, waiter);
    t->next = 0;
    t->threshold = threshold & COUNT_MASK;
    put_back(e, c, waiter, atomic_load(c));
}

tally counter_read(const shared_counter *c, uint64_t earlier)
{
    const uint64_t word = atomic_load(c);
    return (tally){earlier + ((count_of(word) - earlier) & COUNT_MASK), (word & FAILED) != 0};
}
