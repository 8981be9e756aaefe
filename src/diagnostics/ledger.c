#include "diagnostics/ledger.h"

#include <stdlib.h>
#include <string.h>

ledger_row ledger_row_for(collective which, form shape, const choice *made)
{
    ledger_row row = {.key = {.collective = which, .form = shape, .path = made->path}};
    if (made->path != PATH_HOST)
        strncpy(row.key.algorithm, made->method.algorithm->name, sizeof row.key.algorithm - 1);
    if (made->reason)
        strncpy(row.key.reason, made->reason, sizeof row.key.reason - 1);
    return row;
}

static int compare(const ledger_key *a, const ledger_key *b)
{
    if (a->collective != b->collective)
        return (int)a->collective - (int)b->collective;
    if (a->form != b->form)
        return (int)a->form - (int)b->form;
    if (a->path != b->path)
        return (int)a->path - (int)b->path;
    const int order = strcmp(a->algorithm, b->algorithm);
    return order ? order : strcmp(a->reason, b->reason);
}

static bool insert(ledger *l, size_t at, const ledger_row *row)
{
    if (l->count == l->room) {
        ledger_row *const rows = realloc(l->rows, (2 * l->room + 16) * sizeof *rows);
        if (!rows)
            return false;
        l->rows = rows;
        l->room = 2 * l->room + 16;
    }
    memmove(&l->rows[at + 1], &l->rows[at], (l->count++ - at) * sizeof *row);
    l->rows[at] = *row;
    return true;
}

bool ledger_add(ledger *l, const ledger_row *row)
{
    size_t at = 0;
    int order = 1;
    while (at < l->count && (order = compare(&l->rows[at].key, &row->key)) < 0)
        at++;
    if (order)
        return insert(l, at, row);
    l->rows[at].calls += row->calls;
    l->rows[at].fast_calls += row->fast_calls;
    l->rows[at].bytes += row->bytes;
    l->rows[at].seconds += row->seconds;
    l->rows[at].waiting += row->waiting;
    return true;
}

void ledger_free(ledger *l)
{
    free(l->rows);
    *l = (ledger){0};
}
