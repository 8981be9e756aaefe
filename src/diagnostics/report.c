#include "diagnostics/report.h"

#include <inttypes.h>
#include <jansson.h>

enum { REPORT_FORMAT = 1 };

static double moving(const ledger_row *row)
{
    return row->seconds > row->waiting ? row->seconds - row->waiting : 0;
}

static void print_waits(FILE *to, const ledger *l, latecomer late)
{
    ledger_row blocking = {0};
    for (size_t i = 0; i < l->count; i++)
        if (l->rows[i].key.form == BLOCKING) {
            blocking.seconds += l->rows[i].seconds;
            blocking.waiting += l->rows[i].waiting;
        }
    if (blocking.seconds > 0)
        fprintf(to,
                "tutti: blocking calls spent %.6f s waiting for late ranks, %.6f s moving data\n",
                blocking.waiting, moving(&blocking));
    if (late.rank != NOBODY)
        fprintf(to,
                "tutti: rank %d is late most often: others waited for it %" PRIu64
                " time%s, %.6f s in all\n",
                late.rank, late.waits, late.waits == 1 ? "" : "s", late.seconds);
}

void report_table(FILE *to, const ledger *l, const report_facts *facts)
{
    uint64_t all = 0, taken = 0;
    for (size_t i = 0; i < l->count; i++) {
        all += l->rows[i].calls;
        taken += l->rows[i].key.path == PATH_HOST ? 0 : l->rows[i].calls;
    }
    fprintf(to, "tutti: took %" PRIu64 " of %" PRIu64 " collective calls, summed over %d rank%s\n",
            taken, all, facts->ranks, facts->ranks == 1 ? "" : "s");
    if (all)
        fprintf(to, "%-21s %-11s %10s %14s %10s %10s  %s\n", "collective", "form", "calls", "bytes",
                "seconds", "waiting", "path");
    for (size_t i = 0; i < l->count; i++) {
        const ledger_row *const row = &l->rows[i];
        const ledger_key *const key = &row->key;
        char waiting[32] = "-";
        if (key->form == BLOCKING)
            snprintf(waiting, sizeof waiting, "%.6f", row->waiting);
        fprintf(to, "%-21s %-11s %10" PRIu64 " %14" PRIu64 " %10.6f %10s  %s%s%s%s%s\n",
                collective_name(key->collective), form_name(key->form), row->calls, row->bytes,
                row->seconds, waiting, path_name(key->path), *key->algorithm ? " " : "",
                key->algorithm, *key->reason ? ": " : "", key->reason);
    }
    print_waits(to, l, facts->late);
    if (facts->aside)
        fprintf(to, "tutti: the job was left to the host: %s\n", facts->aside);
    if (facts->single_copy_off.ranks)
        fprintf(to, "tutti: single copy is off on %d of %d ranks: %s\n",
                facts->single_copy_off.ranks, facts->ranks, facts->single_copy_off.reason);
}

static json_t *row_as_json(const ledger_row *row)
{
    const ledger_key *const key = &row->key;
    const bool blocks = key->form == BLOCKING;
    return json_pack("{ss ss ss ss* ss* sI sI sI sf so* so*}", "collective",
                     collective_name(key->collective), "form", form_name(key->form), "path",
                     path_name(key->path), "algorithm", *key->algorithm ? key->algorithm : NULL,
                     "reason", *key->reason ? key->reason : NULL, "calls", (json_int_t)row->calls,
                     "fast_calls", (json_int_t)row->fast_calls, "bytes", (json_int_t)row->bytes,
                     "seconds", row->seconds, "waiting_seconds",
                     blocks ? json_real(row->waiting) : NULL, "moving_seconds",
                     blocks ? json_real(moving(row)) : NULL);
}

bool report_json(FILE *to, const ledger *l, const report_facts *facts)
{
    json_t *const rows = json_array();
    bool whole = true;
    for (size_t i = 0; i < l->count; i++)
        whole &= json_array_append_new(rows, row_as_json(&l->rows[i])) == 0;
    const latecomer late = facts->late;
    json_t *const latest = late.rank == NOBODY
                               ? NULL
                               : json_pack("{si sI sf}", "rank", late.rank, "waits",
                                           (json_int_t)late.waits, "seconds", late.seconds);
    json_t *const off = facts->single_copy_off.ranks
                            ? json_pack("{si ss}", "ranks", facts->single_copy_off.ranks, "reason",
                                        facts->single_copy_off.reason)
                            : NULL;
    json_t *const report = json_pack("{si si so so* ss* so*}", "format", REPORT_FORMAT, "ranks",
                                     facts->ranks, "collectives", rows, "most_often_late", latest,
                                     "left_to_host", facts->aside, "single_copy_off", off);
    whole = whole && json_dumpf(report, to, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) == 0 &&
            fputc('\n', to) != EOF;
    json_decref(report);
    return whole;
}
