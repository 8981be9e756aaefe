/* Memory for the messages that do not fit their slot. It belongs to the process, which lends it to
 * a message until all its readers have finished, so an idle channel holds none for long.
 *
 * A channel never waits for another's readers: with threads or nonblocking calls, they may be
 * waiting for this very channel. If the pool has no room, the message lies in private memory. */
#pragma once

#include "shm/node.h"
#include "shm/outbox.h"

#include <sys/queue.h>

enum { LARGEST_MESSAGE = 128 << 10, SIZE_CLASSES = 10 };
/* Memory beyond this goes back to the system once it has been read. */
enum { KEPT_BYTES = 4 << 20 };

/* Two ranks in the list are passed over: the sender, and `except`. */
typedef struct {
    const int *ranks;
    int count;
    int16_t except;
    bool includes_sender;
} audience;

static inline bool is_reader(const audience *a, int i, int sender)
{
    return a->ranks[i] != sender && a->ranks[i] != a->except;
}

typedef struct {
    step_number step;
    audience readers;
} unread;

/* Another rank of a channel. */
typedef struct {
    outbox *box;
    /* As last seen, by any thread. Released and acquired, to pass on what the outbox's promises. */
    _Atomic step_number finished;
    int local_rank;
    struct inbox *inbox; /* see courier.c */
} peer;

typedef struct loan {
    unread message;
    /* Its readers may have finished already. Released by the sender after its last write, and
     * acquired by whichever thread takes the loan back. */
    atomic_bool is_published;
    char *buffer; /* or NULL */
    pool_ref ref; /* 0 if the buffer is private. A line for the courier then lies before it */
    size_t bytes;
    slot *overflow;      /* or NULL */
    size_t table;        /* which has that slot */
    uintptr_t *requests; /* the courier's, one for each reader; or NULL */
    STAILQ_ENTRY(loan) link;
} loan;

STAILQ_HEAD(loan_list, loan);

/* One channel's loans, oldest first. */
typedef struct account {
    peer *peers;
    int ranks, rank;
    struct loan_list loans;
    size_t count, bytes, overflows;
    uint64_t stalled_since; /* or 0, since a loan last came back */
    size_t credit;          /* bytes that may be lent beyond the limits */
    size_t granted;         /* all credit since a loan last came back */
    TAILQ_ENTRY(account) link;
} account;

typedef struct lender {
    atomic_bool has_surplus;
    TAILQ_HEAD(, account) debtors;
    size_t lent_bytes, idle_bytes;
    size_t looks; /* made in place of taking a fresh buffer, since one was last taken so */
    struct loan_list idle[SIZE_CLASSES], bare; /* with a buffer, and without */
    struct loan_list undelivered;              /* which the courier has not let go of */
    pool_ref overflow;                         /* the overflow_tables */
    size_t overflows[OVERFLOW_TABLES];
    uint64_t salts;
} lender;

bool loans_open(node *n);
void loans_close(node *n);

/* For a new outbox. */
uint64_t loans_new_salt(node *n);

/* `looks` allows it to fetch the readers' counts anew. */
bool has_been_read(peer *peers, int sender, const unread *m, bool looks);

/* Lends a buffer unless `bytes` is 0, and an overflow slot if asked. NULL if the message must wait
 * for the account's earlier ones, or with *failure set if there is no memory at all. */
loan *loan_take(node *n, account *a, unread message, size_t bytes, bool overflows, size_t window,
                status *failure);

/* Takes back what has been read, and returns the buffer that a message of this size would get. */
const char *loans_prepare(node *n, account *a, size_t bytes);

static inline bool loans_have_surplus(const node *n)
{
    return atomic_load_explicit(&n->lender->has_surplus, memory_order_relaxed);
}

/* Takes back what has been read, from every account. */
void loans_collect(node *n);
/* With the node's lock. Returns whether the account owes nothing any more. */
bool loans_settle(node *n, account *a);
