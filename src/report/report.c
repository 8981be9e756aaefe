#include "report/report.h"

#include <inttypes.h>
#include <jansson.h>

enum { REPORT_FORMAT = 1 };

static const char *const form_names[FORMS] = {"blocking", "nonblocking", "persistent"};

void report_table(FILE *to, const ledger *l, int ranks)
{
    uint64_t all = 0, taken = 0;
    for (size_t i = 0; i < l->count; i++) {
        all += l->rows[i].calls;
        taken += l->rows[i].key.path == PATH_HOST ? 0 : l->rows[i].calls;
    }
    fprintf(to, "tutti: took %" PRIu64 " of %" PRIu64 " collective calls, summed over %d rank%s\n",
            taken, all, ranks, ranks == 1 ? "" : "s");
    if (all)
        fprintf(to, "%-21s %-11s %10s %14s %10s  %s\n", "collective", "form", "calls", "bytes",
                "seconds", "path");
    for (size_t i = 0; i < l->count; i++) {
        const ledger_row *const row = &l->rows[i];
        const ledger_key *const key = &row->key;
        fprintf(to, "%-21s %-11s %10" PRIu64 " %14" PRIu64 " %10.6f  %s%s%s%s%s\n",
                collective_name(key->collective), form_names[key->form], row->calls, row->bytes,
                row->seconds, path_name(key->path), *key->algorithm ? " " : "", key->algorithm,
                *key->reason ? ": " : "", key->reason);
    }
}

static json_t *row_as_json(const ledger_row *row)
{
    const ledger_key *const key = &row->key;
    return json_pack("{ss ss ss ss* ss* sI sI sf}", "collective", collective_name(key->collective),
                     "form", form_names[key->form], "path", path_name(key->path), "algorithm",
                     *key->algorithm ? key->algorithm : NULL, "reason",
                     *key->reason ? key->reason : NULL, "calls", (json_int_t)row->calls, "bytes",
                     (json_int_t)row->bytes, "seconds", row->seconds);
}

bool report_json(FILE *to, const ledger *l, int ranks)
{
    json_t *const rows = json_array();
    bool whole = true;
    for (size_t i = 0; i < l->count; i++)
        whole &= json_array_append_new(rows, row_as_json(&l->rows[i])) == 0;
    json_t *const report =
        json_pack("{si si so}", "format", REPORT_FORMAT, "ranks", ranks, "collectives", rows);
    whole = whole && json_dumpf(report, to, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) == 0 &&
            fputc('\n', to) != EOF;
    json_decref(report);
    return whole;
}
