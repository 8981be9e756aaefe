#include "diagnostics/ledger.h"

#include "base/array.h"

bool ledger_append(ledger *l, const ledger_row *rows, size_t count)
{
    if (!count)
        return true;
    if (!RESERVE(l->rows, l->room, l->count + count))
        return false;
    memcpy(l->rows + l->count, rows, count * sizeof *rows);
    l->count += count;
    return true;
}

static void add(ledger_sums *to, const ledger_sums *more)
{
    to->calls += more->calls;
    to->bytes += more->bytes;
    to->block_bytes += more->block_bytes;
    to->fast_calls += more->fast_calls;
    to->seconds += more->seconds;
    to->waiting += more->waiting;
    to->host_seconds += more->host_seconds;
}

static void forget(ledger_key *key, ledger_grouping kept)
{
    if (!(kept & BY_PATH)) {
        key->path = 0;
        memset(key->algorithm, 0, sizeof key->algorithm);
        memset(key->reason, 0, sizeof key->reason);
    }
    if (!(kept & BY_SIZE))
        key->size_class = 0;
    if (!(kept & BY_SITE)) {
        memset(key->communicator, 0, sizeof key->communicator);
        memset(&key->site, 0, sizeof key->site);
    }
}

/* The numbers of a key fit a byte each, so this is their order too. */
static int by_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(ledger_key));
}

void ledger_group(ledger *l, ledger_grouping kept)
{
    if (!l->count)
        return;
    for (size_t i = 0; i < l->count; i++)
        forget(&l->rows[i].key, kept);
    qsort(l->rows, l->count, sizeof *l->rows, by_key);
    ledger_row *last = l->rows;
    for (const ledger_row *row = l->rows + 1; row < l->rows + l->count; row++)
        if (by_key(last, row))
            memmove(++last, row, sizeof *row);
        else
            add(&last->sums, &row->sums);
    l->count = (size_t)(last + 1 - l->rows);
}

static int by_cost(const void *left, const void *right)
{
    const ledger_row *const a = left, *const b = right;
    return (a->sums.seconds < b->sums.seconds) - (a->sums.seconds > b->sums.seconds);
}

void ledger_put_costliest_first(ledger *l)
{
    if (l->count)
        qsort(l->rows, l->count, sizeof *l->rows, by_cost);
}

ledger_sums ledger_total(const ledger *l, form shape)
{
    ledger_sums total = {0};
    for (size_t i = 0; i < l->count; i++)
        if (shape == FORMS || l->rows[i].key.form == shape)
            add(&total, &l->rows[i].sums);
    return total;
}

void ledger_free(ledger *l)
{
    free(l->rows);
    *l = (ledger){0};
}
