#include "tune/agenda.h"

#include <jansson.h>
#include <string.h>

/* So many can be told apart in half a minute. */
enum { MOST_CELLS = 32 };

static void add_cell(agenda *a, size_t kind, size_t bytes)
{
    size_t *const sizes = a->sizes[kind], at = 0;
    bytes = collective_of_kind(kind) == BARRIER ? 0 : bytes;
    while (at < a->counts[kind] && sizes[at] < bytes)
        at++;
    if (at < a->counts[kind] && sizes[at] == bytes)
        return;
    memmove(sizes + at + 1, sizes + at, (a->counts[kind]++ - at) * sizeof *sizes);
    sizes[at] = bytes;
}

void agenda_of_grid(agenda *a, const grid *g)
{
    memset(a, 0, sizeof *a);
    for (collective which = 0; which < COLLECTIVES; which++)
        for (size_t i = 0; g->collectives[which] && i < g->size_count; i++)
            add_cell(a, which, g->sizes[i]);
}

typedef struct {
    size_t kind, bytes;
    double seconds;
} reported_cell;

/* A report without sizes has only each path's mean, and that of whole buffers. */
static bool read_row(json_t *row, int ranks, reported_cell *c)
{
    const char *name, *form_word;
    json_int_t calls, bytes, mean = -1;
    if (json_unpack(row, "{ss ss sI sI sF s?I s?F}", "collective", &name, "form", &form_word,
                    "calls", &calls, "bytes", &bytes, "seconds", &c->seconds, "mean_bytes", &mean,
                    "moving_seconds", &c->seconds) ||
        calls < 1 || bytes < 0)
        return false;
    const collective which = collective_named(name);
    form shape = 0;
    while (shape < FORMS && strcmp(form_word, form_name(shape)) != 0)
        shape++;
    if (which == COLLECTIVES || shape == FORMS)
        return false;
    if (mean < 0)
        mean = bytes / calls / (has_rank_blocks(which) && !collective_has_root(which) ? ranks : 1);
    c->kind = (size_t)shape * COLLECTIVES + which;
    c->bytes = round_up(smaller((size_t)mean, 8192 * MiB), sizeof(double));
    return mean || which == BARRIER;
}

static size_t add_costliest(agenda *a, json_t *rows, const grid *g)
{
    reported_cell kept[MOST_CELLS + 1];
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        reported_cell c;
        if (!read_row(json_array_get(rows, i), a->ranks, &c) ||
            !g->collectives[collective_of_kind(c.kind)])
            continue;
        size_t at = count;
        for (; at && kept[at - 1].seconds < c.seconds; at--)
            kept[at] = kept[at - 1];
        kept[at] = c;
        count += count < MOST_CELLS;
    }
    for (size_t i = 0; i < count; i++)
        add_cell(a, kept[i].kind, kept[i].bytes);
    return count;
}

bool agenda_of_report(agenda *a, const char *file, const grid *g, error_text *why)
{
    json_error_t fault;
    json_t *const report = json_load_file(file, 0, &fault), *paths, *sizes = NULL;
    int format = 0;
    memset(a, 0, sizeof *a);
    if (!report)
        return set_error(why, "--like %.200s: %s", file, fault.text);
    const bool is_report = !json_unpack(report, "{si si so s?o}", "format", &format, "ranks",
                                        &a->ranks, "collectives", &paths, "sizes", &sizes) &&
                           format == 1 && a->ranks > 0;
    const size_t cells = is_report ? add_costliest(a, sizes ? sizes : paths, g) : 0;
    json_decref(report);
    return cells || set_error(why, "--like %.200s: %s", file,
                              is_report ? "the report has no calls to tune"
                                        : "this is no report from `tutti run --report=FILE`");
}
