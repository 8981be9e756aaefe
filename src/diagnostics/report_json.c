/* The report, for programs. Keys may be added; any other change raises the format. */
#include "diagnostics/names.h"
#include "diagnostics/report.h"

#include <jansson.h>

enum { REPORT_FORMAT = 1, SITES_LISTED = 100 };

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

/* Takes both. NULL if either is. */
static json_t *joined(json_t *object, json_t *more)
{
    const bool failed = json_object_update(object, more);
    json_decref(more);
    if (failed)
        json_decref(object);
    return failed ? NULL : object;
}

static json_t *appended(json_t *array, json_t *item)
{
    if (!json_array_append_new(array, item))
        return array;
    json_decref(array);
    return NULL;
}

static json_t *path_as_json(const ledger_row *row)
{
    const ledger_key *const key = &row->key;
    const double host_seconds = row->sums.host_seconds;
    return json_pack("{ss ss* ss* sI so*}", "path", path_name(key->path), "algorithm",
                     or_null(key->algorithm), "reason", or_null(key->reason), "fast_calls",
                     (json_int_t)row->sums.fast_calls, "host_seconds",
                     host_seconds > 0 ? json_real(host_seconds) : NULL);
}

static json_t *size_as_json(const ledger_row *row)
{
    return json_pack("{sI sI sI}", "from_bytes", (json_int_t)least_of_class(row->key.size_class),
                     "below_bytes", (json_int_t)least_of_class(row->key.size_class + 1),
                     "mean_bytes",
                     (json_int_t)(row->sums.block_bytes / larger(row->sums.calls, 1)));
}

static json_t *site_as_json(const ledger_row *row)
{
    const call_site *const site = &row->key.site;
    char file[sizeof site->file];
    copy_printable(file, sizeof file, site->file);
    return json_pack("{ss* ss sI ss}", "function", or_null(site->function),
                     site->line ? "file" : "binary", file, site->line ? "line" : "address",
                     (json_int_t)(site->line ? site->line : site->offset), "communicator",
                     row->key.communicator);
}

static json_t *rows_as_json(const ledger *l, size_t most, json_t *(*own)(const ledger_row *))
{
    json_t *rows = json_array();
    for (size_t i = 0; i < smaller(l->count, most); i++) {
        const ledger_row *const row = &l->rows[i];
        const bool blocks = row->key.form == BLOCKING;
        json_t *const kind =
            json_pack("{ss ss}", "collective", collective_name(row->key.collective), "form",
                      form_name(row->key.form));
        json_t *const sums =
            json_pack("{sI sI sf so* so*}", "calls", (json_int_t)row->sums.calls, "bytes",
                      (json_int_t)row->sums.bytes, "seconds", row->sums.seconds, "waiting_seconds",
                      blocks ? json_real(row->sums.waiting) : NULL, "moving_seconds",
                      blocks ? json_real(seconds_moving(&row->sums)) : NULL);
        rows = appended(rows, joined(joined(kind, own(row)), sums));
    }
    return rows;
}

static json_t *latecomer_as_json(latecomer late)
{
    return late.rank == NOBODY ? NULL
                               : json_pack("{si sI sf}", "rank", late.rank, "waits",
                                           (json_int_t)late.waits, "seconds", late.seconds);
}

static json_t *comparison_as_json(const report *r)
{
    static const char *const findings[] = {"faster",    "slower",        "no_clear_difference",
                                           "too_small", "too_few_calls", "nothing_compared"};
    const comparison *const c = r->facts.comparison;
    const verdict *const v = &r->verdict;
    json_t *cells = json_array();
    for (collective which = 0; which < COLLECTIVES; which++)
        for (unsigned cell = 0; cell + 1 < SIZE_RANGES; cell++) {
            const projection *const e = &c->cells[which][cell];
            if (e->calls > 0)
                cells = appended(
                    cells,
                    json_pack("{ss sI sI sI sf sf sf}", "collective", collective_name(which),
                              "from_bytes", (json_int_t)least_of_range(cell), "below_bytes",
                              (json_int_t)least_of_range(cell + 1), "calls", (json_int_t)e->calls,
                              "host_seconds", e->seconds[SIDE_HOST], "tutti_seconds",
                              e->seconds[SIDE_TUTTI], "uncertainty_seconds", e->margin));
        }
    return json_pack("{ss sf sf sf sf so}", "verdict", findings[v->finding], "saved_seconds",
                     v->saved, "uncertainty_seconds", v->uncertainty, "saved_share",
                     v->host_run > 0 ? v->saved / v->host_run : 0, "set_up_seconds",
                     c->set_up_seconds / r->counted_ranks, "comparison", cells);
}

/* NULL if there are none. */
static json_t *ways_as_json(scoreboard *board)
{
    static contest_result won[CONTESTS]; /* too much for a small stack */
    const size_t count = scoreboard_results(board, won);
    json_t *const ways = count ? json_array() : NULL;
    for (const contest_result *w = won; w < won + count; w++)
        json_array_append_new(
            ways,
            json_pack("{ss ss si sI ss ss}", "collective", collective_name(w->collective), "form",
                      form_name(w->is_nonblocking ? NONBLOCKING : BLOCKING), "from_ranks", w->ranks,
                      "from_bytes", (json_int_t)w->bytes, "data", w->data, "way", w->way));
    return ways;
}

static json_t *facts_as_json(const report *r)
{
    const report_facts *const f = &r->facts;
    json_t *const off = f->single_copy_off.ranks
                            ? json_pack("{si ss}", "ranks", f->single_copy_off.ranks, "reason",
                                        f->single_copy_off.reason)
                            : NULL;
    json_t *const cut =
        f->cut_short ? json_pack("{ss si}", "until", f->cut_short, "rank", f->lone_rank) : NULL;
    return json_pack("{si si so* sf sf so* so* ss* so* so*}", "format", REPORT_FORMAT, "ranks",
                     f->ranks, "partial", cut, "run_seconds", f->run_seconds, "collective_share",
                     report_share(r), "most_waited_for", latecomer_as_json(f->most_waited_for),
                     "most_often_late", latecomer_as_json(f->most_often_late), "left_to_host",
                     f->aside, "single_copy_off", off, "ways", ways_as_json(f->scoreboard));
}

char *report_json(const report *r)
{
    json_t *all = facts_as_json(r);
    if (r->facts.comparison)
        all = joined(all, comparison_as_json(r));
    all = joined(all, json_pack("{so so so}", "collectives",
                                rows_as_json(&r->paths, SIZE_MAX, path_as_json), "sizes",
                                rows_as_json(&r->sizes, SIZE_MAX, size_as_json), "call_sites",
                                rows_as_json(&r->sites, SITES_LISTED, site_as_json)));
    char *const text = json_dumps(all, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    json_decref(all);
    return text;
}
