/* The MPI program behind `tutti tune`. Each candidate runs on a communicator of its own, whose info
 * key names it. All ranks get the same times and the same clock, so all decide alike. */
#include "bench/output.h"
#include "bench/ranks/sample.h"
#include "files.h"
#include "select/settings.h"
#include "tune/preferences.h"
#include "tune/verdict.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Short visits, far apart, see a cell in several of the machine's moods. */
enum { ROUNDS_IN_A_VISIT = 16, WARM_UP_ROUNDS = 2 };
#define LONGEST_VISIT 0.1
/* The share of the time for seeing every cell once; the rest settles the close ones. */
#define SURVEY_SHARE 0.7

typedef struct {
    gate gate;
    const tune_preferences *preferences;
    agenda cells;
    MPI_Comm comms[MOST_ENTRANTS];
    problem ranks;
    int64_t began;
    double elapsed;
    tuning found;
} tuner;

static void read_clock(tuner *t)
{
    t->elapsed = 1e-9 * (double)(gate_pass(&t->gate, (interval){0}).start - t->began);
}

/* Where a communicator lies in memory can change a short call by a tenth, so the entrants pass
 * theirs on after each visit. */
static MPI_Comm *comm_of(tuner *t, const race *r, size_t i)
{
    return &t->comms[(i + (size_t)r->visits) % r->count];
}

static void steer(tuner *t, const race *r, size_t i)
{
    MPI_Comm *const comm = comm_of(t, r, i);
    if (*comm == MPI_COMM_NULL)
        *comm = ring_of_neighbors(MPI_COMM_WORLD);
    char key[64];
    MPI_Info info;
    snprintf(key, sizeof key, "tutti_%s", collective_name(r->collective));
    MPI_Info_create(&info);
    MPI_Info_set(info, key,
                 i == 0 && t->preferences->audited
                     ? "default"
                     : preference_format(&r->entrants[i].preference).text);
    MPI_Comm_set_info(*comm, info);
    MPI_Info_free(&info);
}

/* The order and the root change from round to round. */
static void run_round(tuner *t, sampler *s, race *r, bool counts)
{
    /* A persistent request's start runs as a nonblocking call does. */
    const entry_point entry =
        find_entry_point(TUTTI, r->collective, r->form == BLOCKING ? BLOCKING : NONBLOCKING);
    MPI_Request request;
    bool wrong[MOST_ENTRANTS] = {false}, any_wrong = false;
    size_t order[MOST_ENTRANTS];
    uint32_t dice = (uint32_t)(r->rounds + s->salt);
    for (size_t i = 0; i < r->count; i++) {
        const size_t other = ((dice = dice * 1664525 + 1013904223) >> 16) % (i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
    sampler_choose_root(s, r->rounds);
    for (const size_t *i = order; i < order + r->count; i++) {
        entrant *const e = &r->entrants[*i];
        if (e->out)
            continue;
        s->work.arguments.comm = *comm_of(t, r, *i);
        const double nanoseconds = take_sample(s, &entry, &request, 0, &wrong[*i]);
        any_wrong |= wrong[*i];
        if (counts)
            e->seconds[e->rounds++] = (float)(1e-9 * nanoseconds);
    }
    r->rounds += counts;
    if (gate_all(&t->gate, !any_wrong))
        return;
    for (size_t i = 0; i < r->count; i++)
        if (wrong[i]) {
            log_line("WRONG RESULT in %s of %s bytes, with %s", collective_name(r->collective),
                     format_bytes(r->bytes).text,
                     preference_format(&r->entrants[i].preference).text);
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
}

/* `round_seconds` is a guess. False if the buffers are too large. */
static bool visit(tuner *t, race *r, double round_seconds)
{
    const cell measured = {.collective = r->collective, .bytes = r->bytes};
    const double arrived = t->elapsed;
    if (t->preferences->grid.progress && t->gate.rank == 0)
        show_progress((size_t)arrived, (size_t)t->preferences->seconds, " s", &measured);
    sampler s;
    const bool fits = sampler_open(&s, &t->gate, &measured, &(bench_method){0}, MPI_COMM_WORLD);
    for (size_t i = 0; fits && i < r->count; i++)
        if (!r->entrants[i].out)
            steer(t, r, i);
    for (int i = 0; fits && i < WARM_UP_ROUNDS && round_seconds < LONGEST_VISIT; i++)
        run_round(t, &s, r, false);
    read_clock(t);
    const double end = t->elapsed + LONGEST_VISIT;
    for (int i = 0; fits && i < ROUNDS_IN_A_VISIT && r->rounds < MOST_ROUNDS; i++) {
        run_round(t, &s, r, true);
        race_thin_out(r);
        read_clock(t);
        if (t->elapsed >= t->preferences->seconds ||
            (t->elapsed >= end && r->rounds >= FEWEST_ROUNDS))
            break;
    }
    workload_free(&s.work);
    r->visits++;
    r->spent += t->elapsed - arrived;
    return fits;
}

static double seconds_of_round(const race *r, bool with_all)
{
    double sum = 0;
    for (size_t i = 0; i < r->count; i++)
        sum += with_all || !r->entrants[i].out ? median_seconds(&r->entrants[i]) : 0;
    return sum;
}

/* A size is guessed to take longer than the one before in proportion, once calls are long. */
static bool survey_cell(tuner *t, size_t kind, size_t i)
{
    const size_t bytes = t->cells.sizes[kind][i];
    const race *const before = i ? t->found.races[kind][i - 1] : NULL;
    if (i && !before)
        return false;
    const double growth =
        before && before->bytes >= 8 * KiB ? (double)bytes / (double)before->bytes : 2;
    const double round_seconds = before ? growth * seconds_of_round(before, true) : 0;
    if (t->elapsed + FEWEST_ROUNDS * round_seconds > SURVEY_SHARE * t->preferences->seconds)
        return false;
    problem ranks = t->ranks;
    ranks.shares_memory &= form_of_kind(kind) == BLOCKING;
    race *const r = race_create(collective_of_kind(kind), bytes, &ranks, &t->found.link);
    if (r)
        r->form = form_of_kind(kind);
    if (gate_all(&t->gate, r) && r && visit(t, r, round_seconds))
        return (t->found.races[kind][i] = r);
    free(r);
    return false;
}

static void survey(tuner *t)
{
    size_t most = 0;
    for (size_t kind = 0; kind < CALL_KINDS; kind++)
        most = larger(most, t->cells.counts[kind]);
    for (size_t i = 0; i < most; i++) {
        gate_set_clocks(&t->gate);
        for (size_t kind = 0; kind < CALL_KINDS; kind++)
            if (i < t->cells.counts[kind])
                ++*(survey_cell(t, kind, i) ? &t->found.measured : &t->found.skipped);
    }
}

/* The open race that has had the least time, of those with time for another round. */
static race *neediest(const tuner *t)
{
    race *found = NULL;
    for (size_t kind = 0; kind < CALL_KINDS; kind++)
        for (race *const *r = t->found.races[kind]; r < t->found.races[kind] + MOST_SIZES && *r;
             r++)
            if (race_is_open(*r) && (!found || (*r)->spent < found->spent) &&
                t->elapsed + 2 * seconds_of_round(*r, false) < t->preferences->seconds)
                found = *r;
    return found;
}

static void settle(tuner *t)
{
    double clocks_set = 0;
    for (race *r; (r = neediest(t));) {
        if (t->elapsed > clocks_set + 1) {
            gate_set_clocks(&t->gate);
            clocks_set = t->elapsed;
        }
        if (!visit(t, r, seconds_of_round(r, false)))
            return;
    }
}

static placement *find_placement(gate *g)
{
    int label = g->rank, *const labels = calloc((size_t)g->ranks, sizeof *labels);
    placement *where = NULL;
    if (gate_all(g, labels)) {
        MPI_Bcast(&label, 1, MPI_INT, 0, g->node);
        MPI_Allgather(&label, 1, MPI_INT, labels, 1, MPI_INT, MPI_COMM_WORLD);
        where = placement_create(labels, g->ranks);
    }
    free(labels);
    if (!where) {
        log_line("out of memory");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        return NULL;
    }
    placement_learn(where, gate_link(g));
    return where;
}

/* The library has already refused any fault in the settings. */
static void find_link(tuner *t)
{
    static settings in_force;
    error_text why;
    if (t->gate.rank == 0 && settings_read(&in_force, environ, &why))
        settings_read_rules(&in_force, &why);
    rulebook_free(&in_force.book);
    t->found.link = in_force.link;
    MPI_Bcast(&t->found.link, sizeof t->found.link, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void measure(tuner *t)
{
    placement *const where = t->gate.nodes > 1 ? find_placement(&t->gate) : NULL;
    t->ranks = (problem){.ranks = t->gate.ranks, .placement = where, .shares_memory = where};
    t->found.ranks = t->gate.ranks;
    t->found.nodes = t->gate.nodes;
    name_host(t->found.host, sizeof t->found.host);
    find_link(t);
    MPI_Bcast(&t->cells, sizeof t->cells, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (size_t i = 0; i < MOST_ENTRANTS; i++)
        t->comms[i] = MPI_COMM_NULL;
    t->began = gate_pass(&t->gate, (interval){0}).start;
    survey(t);
    settle(t);
    if (t->preferences->grid.progress && t->gate.rank == 0)
        clear_progress();
    for (size_t i = 0; i < MOST_ENTRANTS; i++)
        if (t->comms[i] != MPI_COMM_NULL)
            MPI_Comm_free(&t->comms[i]);
    free(where);
}

static bool deliver(const tuner *t)
{
    const tune_preferences *const preferences = t->preferences;
    error_text why;
    log_line("measured %zu cells in %.0f s", t->found.measured, t->elapsed);
    if (t->found.skipped)
        log_line("left out %zu cells, the largest, for lack of time or memory", t->found.skipped);
    if (t->cells.ranks && t->cells.ranks != t->gate.ranks)
        log_line("the report is of %d ranks, but these rules hold for %d", t->cells.ranks,
                 t->gate.ranks);
    if (preferences->audited)
        return print_audit(&t->found, stdout) == 0;
    const size_t rules = count_rules(&t->found);
    if (!rules)
        log_line(
            "found nothing to improve: no candidate beats Tutti's own choice beyond the noise");
    const bool written = write_file(preferences->output, write_rules, &t->found, &why);
    if (!written) {
        log_line("%s; here are the rules", why.text);
        write_rules(&t->found, stdout);
    } else if (strcmp(preferences->output, "-") != 0) {
        log_line(rules ? "wrote %s; use it with `tutti run --rules`" : "wrote %s, without rules",
                 preferences->output);
    }
    return written;
}

/* Only the first rank need see the files. */
static bool prepare(tuner *t, error_text *why)
{
    const tune_preferences *const p = t->preferences;
    agenda_of_grid(&t->cells, &p->grid);
    return (tutti_is_loaded() || set_error(why, "Tutti's library is not in front of the host's")) &&
           (!p->like || agenda_of_report(&t->cells, p->like, &p->grid, why)) &&
           (p->audited || can_write_file(p->output, why));
}

/* These would override the candidates, or be timed with them. */
static void set_variables(const tune_preferences *preferences)
{
    unsetenv("TUTTI_REPRODUCIBLE");
    unsetenv("TUTTI_CHECK");
    unsetenv("TUTTI_COMPARE");
    unsetenv("TUTTI_TIMEOUT");
    unsetenv("TUTTI_TRACE");
    if (preferences->audited)
        setenv("TUTTI_RULES", preferences->audited, 1);
    else
        unsetenv("TUTTI_RULES");
}

int main(int argc, char **argv)
{
    static tune_preferences preferences;
    static tuner t = {.preferences = &preferences};
    error_text why;
    const options_outcome outcome = take_tune_options(argc, argv, &preferences, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&tune_options, outcome, &why);

    set_variables(&preferences);
    MPI_Init(NULL, NULL);
    gate_open(&t.gate);
    const bool ready = gate_all(&t.gate, t.gate.rank != 0 || prepare(&t, &why));
    if (ready)
        measure(&t);
    else if (t.gate.rank == 0)
        log_line("%s", why.text);
    const bool delivered = t.gate.rank != 0 || (ready && deliver(&t));
    gate_close(&t.gate);
    MPI_Finalize();
    return delivered ? EXIT_SUCCESS : EXIT_FAILURE;
}
