#include "diagnostics/report.h"

#include "diagnostics/source_lines.h"

#include <math.h>

static bool group_copy(ledger *copy, const ledger *calls, ledger_grouping kept)
{
    const bool copied = ledger_append(copy, calls->rows, calls->count);
    ledger_group(copy, kept);
    return copied;
}

bool report_make(report *r, const ledger *calls, const report_facts *facts, bool finds_lines)
{
    *r = (report){*facts, facts->cut_short ? 1 : facts->ranks, .all = ledger_total(calls, FORMS),
                  .blocking = ledger_total(calls, BLOCKING)};
    if (!group_copy(&r->paths, calls, BY_PATH) || !group_copy(&r->sizes, calls, BY_SIZE) ||
        !group_copy(&r->sites, calls, BY_SITE))
        return false;
    if (finds_lines)
        find_source_lines(&r->sites);
    ledger_group(&r->sites, BY_SITE); /* a compiler may make several calls of one line */
    ledger_put_costliest_first(&r->sites);
    if (facts->comparison)
        r->verdict = verdict_of(facts->comparison, r->counted_ranks, facts->run_seconds,
                                seconds_moving(&r->all));
    return true;
}

void report_free(report *r)
{
    ledger_free(&r->paths);
    ledger_free(&r->sizes);
    ledger_free(&r->sites);
}

double report_share(const report *r)
{
    const double available = r->facts.run_seconds * r->counted_ranks;
    return available > 0 ? fmin(r->blocking.seconds / available, 1) : 0;
}
