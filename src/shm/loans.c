#include "shm/loans.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A look at a reader's count costs a cache miss, so it waits until there is this much to gain. */
enum { LOANS_BEFORE_LOOKING = OUTBOX_SLOTS - 2, BYTES_BEFORE_LOOKING = 256 << 10 };
/* But a fresh page costs as much as many looks, which must first have been made for want of it. */
enum { LOOKS_PER_PAGE = 32 };
enum { DEBTORS_PER_LOAN = 4, MOST_OVERFLOWS = OVERFLOW_SLOTS / 2 };

/* Hosts buffer any number of short messages, so a reader may be waiting for something that the
 * sender does only after many more calls. Or it may just be slow. So a sender that is held back
 * gets some credit after each such wait, for the first rounds of its calls. It is little at first,
 * since a reader is more often late than blocked, and may have many senders. */
enum { CREDIT_NANOSECONDS = 50000000, CREDITED_ROUNDS = 4 };
enum { FIRST_CREDIT = 128 << 10 /* for all of a reader's senders */, MOST_CREDIT = 512 << 10 };
enum { UNPUBLISHED = 1 }; /* the stamp of an overflow slot that has just been taken */

enum { SMALLEST_BUFFER = 256 };

_Static_assert(SMALLEST_BUFFER << (SIZE_CLASSES - 1) == LARGEST_MESSAGE, "a class for each size");

static _Atomic pool_ref *tables_of(const node *n)
{
    return pool_address(n->pool, n->lender->overflow);
}

static size_t table_bytes(size_t table)
{
    return sizeof(slot) * OVERFLOW_SLOTS << table;
}

bool loans_open(node *n)
{
    lender *const l = n->lender = calloc(1, sizeof *l);
    if (!l)
        return false;
    TAILQ_INIT(&l->debtors);
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        STAILQ_INIT(&l->idle[i]);
    STAILQ_INIT(&l->bare);
    STAILQ_INIT(&l->undelivered);
    /* The share is fresh, so the slots are clear, and cost nothing until they are used. */
    l->overflow = pool_allocate(n->pool, sizeof(overflow_tables), WITHIN_SHARE);
    const pool_ref first = l->overflow ? pool_allocate(n->pool, table_bytes(0), WITHIN_SHARE) : 0;
    if (first)
        atomic_store(tables_of(n), first);
    return first;
}

static loan *pop(struct loan_list *list)
{
    loan *const first = STAILQ_FIRST(list);
    if (first)
        STAILQ_REMOVE_HEAD(list, link);
    return first;
}

static void free_loans(struct loan_list *list)
{
    for (loan *m; (m = pop(list)); free(m))
        free(m->requests);
}

/* The host may still read a private buffer, which therefore stays. */
void loans_close(node *n)
{
    lender *const l = n->lender;
    if (!l)
        return;
    for (account *a = TAILQ_FIRST(&l->debtors); a; a = TAILQ_NEXT(a, link))
        free_loans(&a->loans);
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        free_loans(&l->idle[i]);
    free_loans(&l->bare);
    free_loans(&l->undelivered);
    free(l);
    n->lender = NULL;
}

uint64_t loans_new_salt(node *n)
{
    node_lock(n);
    const uint64_t salt = n->lender->salts += UINT64_C(0x9e3779b97f4a7c15);
    node_unlock(n);
    return salt;
}

static bool has_finished(peer *reader, step_number step, bool looks)
{
    step_number seen = atomic_load_explicit(&reader->finished, memory_order_acquire);
    if (looks && !has_reached_step(seen, step)) {
        seen = atomic_load_explicit(&reader->box->finished, memory_order_acquire);
        atomic_store_explicit(&reader->finished, seen, memory_order_release);
    }
    return has_reached_step(seen, step);
}

bool has_been_read(peer *peers, int sender, const unread *m, bool looks)
{
    for (int i = 0; i < m->readers.count; i++)
        if (is_reader(&m->readers, i, sender) &&
            !has_finished(&peers[m->readers.ranks[i]], m->step, looks))
            return false;
    return !m->readers.includes_sender || has_finished(&peers[sender], m->step, true);
}

static size_t class_of(size_t bytes)
{
    return bit_width((larger(bytes, 1) - 1) / SMALLEST_BUFFER);
}

/* A buffer has its pages to itself, since a reader's prefetcher runs on to the end of a page, and
 * would take the next message's lines. That does no harm to a sender with many under way. */
static size_t class_for(size_t bytes, bool has_many)
{
    return class_of(has_many ? bytes : larger(bytes, PAGE_BYTES));
}

static void note_surplus(lender *l)
{
    atomic_store_explicit(&l->has_surplus, l->lent_bytes > KEPT_BYTES, memory_order_relaxed);
}

/* A further table stays, since readers may look there, but its pages go back to the system. */
static void free_overflow(node *n, const loan *m)
{
    atomic_store_explicit(&m->overflow->stamp, 0, memory_order_relaxed);
    if (--n->lender->overflows[m->table] || !m->table)
        return;
    const size_t page = (size_t)getpagesize();
    char *const table = pool_address(n->pool, tables_of(n)[m->table]);
    madvise(table + -(uintptr_t)table % page, table_bytes(m->table) - page, MADV_REMOVE);
}

static void take_back(node *n, account *a, loan *m)
{
    lender *const l = n->lender;
    a->count--;
    a->bytes -= m->bytes;
    a->stalled_since = a->credit = a->granted = 0;
    l->lent_bytes -= m->bytes;
    if (m->overflow) {
        free_overflow(n, m);
        if (--a->overflows == 0)
            atomic_store_explicit(&a->peers[a->rank].box->overflow, 0, memory_order_relaxed);
    }
    if (m->buffer && !m->ref) {
        STAILQ_INSERT_TAIL(&l->undelivered, m, link);
    } else if (m->buffer && l->idle_bytes < KEPT_BYTES) {
        STAILQ_INSERT_HEAD(&l->idle[class_of(m->bytes)], m, link);
        l->idle_bytes += m->bytes;
    } else {
        if (m->buffer)
            pool_release(n->pool, m->ref, m->bytes);
        *m = (loan){0};
        STAILQ_INSERT_HEAD(&l->bare, m, link);
    }
}

static bool settle(node *n, account *a, bool looks)
{
    if (!a->count)
        return true;
    for (const loan *m; (m = STAILQ_FIRST(&a->loans)) &&
                        atomic_load_explicit(&m->is_published, memory_order_acquire) &&
                        has_been_read(a->peers, a->rank, &m->message, looks);)
        take_back(n, a, pop(&a->loans));
    if (!a->count)
        TAILQ_REMOVE(&n->lender->debtors, a, link);
    note_surplus(n->lender);
    return !a->count;
}

bool loans_settle(node *n, account *a)
{
    return settle(n, a, true);
}

/* Those that stay in debt go to the back, so that each has its turn. */
static void settle_others(node *n, size_t most)
{
    lender *const l = n->lender;
    const account *again = NULL;
    for (account *a; most && (a = TAILQ_FIRST(&l->debtors)) && a != again; most--)
        if (!settle(n, a, true)) {
            TAILQ_REMOVE(&l->debtors, a, link);
            TAILQ_INSERT_TAIL(&l->debtors, a, link);
            again = again ? again : a;
        }
}

void loans_collect(node *n)
{
    node_lock(n);
    settle_others(n, 4 * (size_t)DEBTORS_PER_LOAN);
    node_unlock(n);
}

static bool is_worth_a_look(const account *a)
{
    return a->count >= LOANS_BEFORE_LOOKING || a->bytes >= BYTES_BEFORE_LOOKING;
}

const char *loans_prepare(node *n, account *a, size_t bytes)
{
    const struct loan_list *const idle = &n->lender->idle[class_for(bytes, false)];
    node_lock(n);
    if (STAILQ_EMPTY(idle))
        settle(n, a, is_worth_a_look(a));
    const char *const next = STAILQ_EMPTY(idle) ? NULL : STAILQ_FIRST(idle)->buffer;
    node_unlock(n);
    return next;
}

static loan *bare_loan(lender *l)
{
    loan *const m = pop(&l->bare);
    return m ? m : calloc(1, sizeof *m);
}

static bool has_earned_buffer(lender *l, size_t size_class)
{
    const size_t pages = divide_up((size_t)SMALLEST_BUFFER << size_class, PAGE_BYTES);
    l->looks = l->looks < LOOKS_PER_PAGE * pages ? l->looks + 1 : 0;
    return !l->looks;
}

/* For when none of the class is idle. */
static void recall_buffer(node *n, account *a, size_t size_class)
{
    lender *const l = n->lender;
    settle(n, a, is_worth_a_look(a));
    if (!STAILQ_EMPTY(&l->idle[size_class]))
        return;
    const bool is_thrifty = !is_worth_a_look(a) && !has_earned_buffer(l, size_class);
    if (is_thrifty)
        settle(n, a, true);
    if (STAILQ_EMPTY(&l->idle[size_class]) &&
        (is_thrifty || l->lent_bytes > 2 * (size_t)BYTES_BEFORE_LOOKING))
        settle_others(n, DEBTORS_PER_LOAN);
}

static loan *loan_with_buffer(node *n, size_t size_class, int readers)
{
    lender *const l = n->lender;
    loan *m = pop(&l->idle[size_class]);
    if (m) {
        l->idle_bytes -= m->bytes;
        return m;
    }
    if (!(m = bare_loan(l)))
        return NULL;
    m->bytes = (size_t)SMALLEST_BUFFER << size_class;
    if ((m->ref = m->bytes < PAGE_BYTES ? pool_allocate(n->pool, m->bytes, MAY_GROW)
                                        : pool_allocate_pages(n->pool, m->bytes))) {
        m->buffer = pool_address(n->pool, m->ref);
        return m;
    }
    char *const block = aligned_alloc(CACHE_LINE, CACHE_LINE + m->bytes);
    if (block && (m->requests = calloc((size_t)readers + 1, sizeof *m->requests))) {
        m->buffer = block + CACHE_LINE;
        return m;
    }
    free(block);
    free(m);
    return NULL;
}

/* NULL if none is free. Only with credit does it make another table. */
static slot *find_overflow(node *n, const account *a, step_number step, size_t *table)
{
    _Atomic pool_ref *const tables = tables_of(n);
    for (*table = 0; *table < OVERFLOW_TABLES; ++*table) {
        pool_ref ref = atomic_load_explicit(&tables[*table], memory_order_relaxed);
        if (!ref) {
            if (!a->credit || !(ref = pool_allocate_pages(n->pool, table_bytes(*table))))
                return NULL;
            memset(pool_address(n->pool, ref), 0, table_bytes(*table));
            atomic_store_explicit(&tables[*table], ref, memory_order_release);
        }
        for (size_t way = 0; way < OVERFLOW_WAYS; way++) {
            slot *const s = (slot *)pool_address(n->pool, ref) +
                            overflow_index(a->peers[a->rank].box->salt, step, *table, way);
            if (!atomic_load_explicit(&s->stamp, memory_order_relaxed))
                return s;
        }
    }
    return NULL;
}

static void note_stall(account *a, unread message)
{
    const uint64_t now = monotonic_nanoseconds();
    if (!a->stalled_since)
        a->stalled_since = now;
    if (now - a->stalled_since > CREDIT_NANOSECONDS &&
        (message.step & LAST_ROUND) < CREDITED_ROUNDS) {
        a->stalled_since = 0;
        const size_t senders = (size_t)a->ranks / larger((size_t)message.readers.count, 1);
        a->credit = smaller(larger(FIRST_CREDIT / larger(senders, 1), a->granted / 4), MOST_CREDIT);
        a->granted += a->credit;
    }
}

static loan *lend(node *n, account *a, unread message, size_t bytes, bool overflows, size_t window,
                  status *failure)
{
    lender *const l = n->lender;
    const size_t size_class = class_for(bytes, overflows || l->lent_bytes > BYTES_BEFORE_LOOKING);
    if (a->bytes >= window || overflows)
        settle(n, a, a->bytes >= window);
    if (bytes && STAILQ_EMPTY(&l->idle[size_class]))
        recall_buffer(n, a, size_class);
    const bool is_at_limit =
        (bytes && a->bytes >= window) || (overflows && a->overflows >= MOST_OVERFLOWS);
    slot *spare = NULL;
    size_t table = 0;
    if ((is_at_limit && !a->credit) ||
        (overflows && !(spare = find_overflow(n, a, message.step, &table)))) {
        if (overflows)
            settle_others(n, DEBTORS_PER_LOAN);
        note_stall(a, message);
        return NULL;
    }
    loan *const m = bytes ? loan_with_buffer(n, size_class, message.readers.count) : bare_loan(l);
    if (!m) {
        *failure = STATUS_NO_MEMORY;
        return NULL;
    }
    m->message = message;
    atomic_store_explicit(&m->is_published, false, memory_order_relaxed);
    a->credit -= smaller(a->credit, m->bytes + sizeof *m + sizeof(slot));
    m->table = table;
    l->overflows[table] += overflows;
    if ((m->overflow = spare))
        atomic_store_explicit(&spare->stamp, UNPUBLISHED, memory_order_relaxed);
    if (overflows && a->overflows++ == 0)
        atomic_store_explicit(&a->peers[a->rank].box->overflow, l->overflow, memory_order_relaxed);
    if (a->count++ == 0)
        TAILQ_INSERT_TAIL(&l->debtors, a, link);
    STAILQ_INSERT_TAIL(&a->loans, m, link);
    a->bytes += m->bytes;
    l->lent_bytes += m->bytes;
    note_surplus(l);
    return m;
}

/* The host is called without the lock, since its progress may lead back here. */
static void free_delivered(node *n, loan *m)
{
    bool ended = true;
    for (int i = 0; i < m->message.readers.count; i++) {
        if (m->requests[i] && n->courier->test(m->requests[i]) != STATUS_PENDING)
            m->requests[i] = 0;
        ended &= !m->requests[i];
    }
    if (ended) {
        free(m->requests);
        free(m->buffer - CACHE_LINE);
        free(m);
        return;
    }
    node_lock(n);
    STAILQ_INSERT_TAIL(&n->lender->undelivered, m, link);
    node_unlock(n);
}

loan *loan_take(node *n, account *a, unread message, size_t bytes, bool overflows, size_t window,
                status *failure)
{
    node_lock(n);
    loan *const m = lend(n, a, message, bytes, overflows, window, failure);
    loan *const old[] = {pop(&n->lender->undelivered), pop(&n->lender->undelivered)};
    node_unlock(n);
    for (size_t i = 0; i < LENGTH(old) && old[i]; i++)
        free_delivered(n, old[i]);
    return m;
}
