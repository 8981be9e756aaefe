#include "tune/verdict.h"

#include "diagnostics/names.h"
#include "drawing.h"
#include "select/rules_file.h"

#include <math.h>

#define AS_GOOD 1.03
#define AUDIT_MARGIN 1.1
/* A rule reaches this many times past the sizes that were measured, */
enum { REACH = 2 };
/* or on for ever from where only latency counts, or only bandwidth. */
#define TINY_SIZE 128
#define HUGE_SIZE (4 * MiB)

static size_t count_races(race *const *races)
{
    size_t count = 0;
    while (count < MOST_SIZES && races[count])
        count++;
    return count;
}

static const entrant *find_entrant(const race *r, const preference *w)
{
    for (const entrant *e = r->entrants; e < r->entrants + r->count; e++)
        if (e->preference.kind == w->kind && methods_equal(&e->preference.method, &w->method))
            return e;
    return NULL;
}

/* On one node `auto` is the node path, so any gain of that over it is noise. */
static bool deserves_rule(const race *r, const entrant *e)
{
    return e && !e->out && e->preference.kind != PREFERENCE_NODE && beats_first(r, e);
}

/* Keeps the choice of the size before if that is as good, so that the file stays short. */
static const entrant *pick(const race *r, const entrant *before)
{
    const entrant *best = r->entrants;
    for (const entrant *e = r->entrants + 1; e < r->entrants + r->count; e++)
        if (deserves_rule(r, e) && compare_entrants(e, best).median < 1)
            best = e;
    const entrant *const kept = before ? find_entrant(r, &before->preference) : NULL;
    return deserves_rule(r, kept) && compare_entrants(kept, best).median < AS_GOOD ? kept : best;
}

/* With no size to go by, a candidate must win at some size and lose at none. */
static const entrant *pick_for_all_sizes(race *const *races, size_t count)
{
    const entrant *best = races[0]->entrants;
    double best_product = 1;
    for (const entrant *e = best + 1; e < races[0]->entrants + races[0]->count; e++) {
        bool wins = false, loses = false;
        double product = 1;
        for (size_t i = 0; i < count && !loses; i++) {
            const entrant *const same = find_entrant(races[i], &e->preference);
            const double time = same ? compare_entrants(same, races[i]->entrants).median : INFINITY;
            wins |= deserves_rule(races[i], same);
            loses |= time > AS_GOOD;
            product *= time;
        }
        if (wins && !loses && product < best_product) {
            best = e;
            best_product = product;
        }
    }
    return best;
}

/* The power of two nearest to the geometric mean, if that lies between them. */
static size_t boundary(size_t below, size_t above)
{
    const size_t power = (size_t)exp2(ceil((log2((double)below) + log2((double)above)) / 2));
    return power > below && power < above ? power : above;
}

static bounds sizes_of(race *const *races, size_t count, size_t first, size_t end)
{
    const size_t least = races[first]->bytes, most = races[end - 1]->bytes;
    bounds sizes = {least <= TINY_SIZE ? 0 : least / REACH,
                    most >= HUGE_SIZE ? SIZE_MAX : most * REACH};
    if (first)
        sizes.from = boundary(races[first - 1]->bytes, least);
    if (end < count)
        sizes.below = boundary(most, races[end]->bytes);
    return sizes;
}

static void write_rule(const tuning *t, race *const *races, size_t count, bounds sizes,
                       const preference *w, FILE *to)
{
    if (!to)
        return;
    rule r = unconditional_rule(SOURCE_RULES, 0);
    r.form = races[0]->form;
    r.bounds[BY_RANKS] = (bounds){(size_t)t->ranks, (size_t)t->ranks + 1};
    r.bounds[BY_NODES] = (bounds){(size_t)t->nodes, (size_t)t->nodes + 1};
    r.bounds[BY_BYTES] = sizes;
    fprintf(to, "%-20s %-53s %-28s #", collective_name(races[0]->collective),
            conditions_format(&r).text, preference_format(w).text);
    for (size_t i = 0; i < count; i++)
        fprintf(to, "%s %.2fx at %s", i ? "," : "",
                compare_entrants(races[i]->entrants, find_entrant(races[i], w)).median,
                format_bytes(races[i]->bytes).text);
    fputc('\n', to);
}

static size_t write_rules_by_size(const tuning *t, race *const *races, size_t count, FILE *to)
{
    size_t rules = 0;
    const entrant *picks[MOST_SIZES];
    for (size_t i = 0; i < count; i++)
        picks[i] = pick(races[i], i ? picks[i - 1] : NULL);
    for (size_t first = 0, end; first < count; first = end) {
        const preference *const w = &picks[first]->preference;
        for (end = first + 1; end < count && picks[end] == find_entrant(races[end], w);)
            end++;
        if (picks[first] == races[first]->entrants)
            continue;
        write_rule(t, races + first, end - first, sizes_of(races, count, first, end), w, to);
        rules++;
    }
    return rules;
}

/* Returns how many there are. `to` may be NULL. */
static size_t write_each_rule(const tuning *t, FILE *to)
{
    size_t rules = 0;
    for (size_t kind = 0; kind < CALL_KINDS; kind++) {
        race *const *const races = t->races[kind];
        const size_t count = count_races(races);
        const entrant *const single = count && !has_agreed_size(races[0]->collective)
                                          ? pick_for_all_sizes(races, count)
                                          : NULL;
        if (!single) {
            rules += write_rules_by_size(t, races, count, to);
        } else if (single != races[0]->entrants) {
            write_rule(t, races, count, (bounds){0, SIZE_MAX}, &single->preference, to);
            rules++;
        }
    }
    return rules;
}

size_t count_rules(const tuning *t)
{
    return write_each_rule(t, NULL);
}

bool write_rules(const void *what, FILE *to)
{
    const tuning *const t = what;
    fprintf(
        to,
        "%s %d\n# Made by tutti tune " TUTTI_VERSION " with %s, %d rank%s on %d node%s.\n"
        "# Each comment gives the gain over Tutti's own choice, which stands where no rule fits.\n",
        RULES_HEADING, RULES_FORMAT, t->host, t->ranks, t->ranks == 1 ? "" : "s", t->nodes,
        t->nodes == 1 ? "" : "s");
    if (!link_is_automatic(&t->link))
        fprintf(to, "link %s\n", link_format(&t->link).text);
    write_each_rule(t, to);
    return true;
}

static bool rule_could_win(race *const *races)
{
    return pick_for_all_sizes(races, count_races(races)) != races[0]->entrants;
}

size_t print_audit(const tuning *t, FILE *to)
{
    size_t misses = 0, seeming = 0;
    fprintf(to, "%-20s %6s %6s %10s %10s %6s %11s  %s\n", "collective", "bytes", "rounds", "rules",
            "best", "ratio", "bounds", "best candidate");
    for (size_t kind = 0; kind < CALL_KINDS; kind++)
        for (size_t i = 0; i < count_races(t->races[kind]); i++) {
            const race *const r = t->races[kind][i];
            const entrant *const best = race_leader(r);
            const ratio slower = compare_entrants(r->entrants, best);
            const bool far = slower.low > AUDIT_MARGIN;
            const bool missed =
                far && (has_agreed_size(r->collective) || rule_could_win(t->races[kind]));
            fprintf(to, "%-20s %6s %6d %10s %10s %6.2f %5.2f-%-5.2f  %s%s\n",
                    r->form == BLOCKING ? collective_name(r->collective)
                                        : function_name(r->collective, r->form).text,
                    format_bytes(r->bytes).text, r->rounds,
                    format_seconds(median_seconds(r->entrants)).text,
                    format_seconds(median_seconds(best)).text, slower.median, slower.low,
                    slower.high,
                    best == r->entrants ? "the rules" : preference_format(&best->preference).text,
                    missed ? "  MISS"
                    : far  ? "  (no rule can name the size)"
                           : "");
            misses += missed;
            seeming += slower.median > AUDIT_MARGIN;
        }
    fprintf(to, "\n%zu of %zu cells are over 10%% slower than the best, %zu of them misses\n",
            seeming, t->measured, misses);
    return misses;
}
