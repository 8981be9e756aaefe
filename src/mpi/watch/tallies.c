#include "mpi/watch/tallies.h"

#include "diagnostics/names.h"

#include <string.h>

/* A program may give each of a million communicators a name of its own. */
enum { MOST_LABELS = 256 };

call_tally *tallies[1 << TALLY_BITS];
pthread_mutex_t tallies_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(call_tally *) newest;

call_tally *tally_create(call_tally **list, const call_kind *kind)
{
    call_tally *const t = job_allocate(1, sizeof *t);
    *t = (call_tally){*kind, *list, .older = newest};
    newest = *list = t;
    return t;
}

const char *tallies_label(const char *name)
{
    static char labels[MOST_LABELS][COMMUNICATOR_BYTES];
    static size_t count;
    char label[COMMUNICATOR_BYTES];
    copy_printable(label, sizeof label, name);
    tallies_lock();
    size_t i = 0;
    while (i < count && strcmp(labels[i], label) != 0)
        i++;
    if (i == count && count < MOST_LABELS)
        memcpy(labels[count++], label, sizeof label);
    tallies_unlock();
    return i < MOST_LABELS ? labels[i] : "further communicators";
}

static void describe(ledger_key *key, const call_kind *kind)
{
    memset(key, 0, sizeof *key);
    key->collective = (collective)kind->collective;
    key->form = (form)kind->form;
    key->path = (path)kind->path;
    key->size_class = (unsigned)kind->size_class;
    if (kind->algorithm)
        strncpy(key->algorithm, kind->algorithm->name, sizeof key->algorithm - 1);
    if (kind->reason)
        strncpy(key->reason, kind->reason, sizeof key->reason - 1);
    strncpy(key->communicator, kind->communicator, sizeof key->communicator - 1);
    strncpy(key->site.file, kind->site->binary, sizeof key->site.file - 1);
    key->site.offset = kind->site->offset;
}

double tallies_turnless_seconds(void)
{
    double seconds = 0;
    for (const call_tally *t = newest; t; t = t->older)
        if (t->kind.form == BLOCKING && t->kind.path != PATH_HOST && !t->compared_calls)
            seconds += seconds_moving(&t->sums);
    return seconds;
}

bool tallies_list(ledger *l, const comparison *own)
{
    for (const call_tally *t = newest; t; t = t->older) {
        ledger_row row = {.sums = t->sums};
        describe(&row.key, &t->kind);
        const projection *const cell =
            own ? &own->cells[t->kind.collective][range_of_class((unsigned)t->kind.size_class)]
                : NULL;
        if (cell && cell->calls > 0)
            row.sums.host_seconds =
                cell->seconds[SIDE_HOST] * (double)t->compared_calls / cell->calls;
        if (!ledger_append(l, &row, 1))
            return false;
    }
    return true;
}
