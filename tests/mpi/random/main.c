/* Seeded random collectives, checked against MPI's definitions. docs/testing.md has the options. */
#include "base/text.h"
#include "random/trial.h"

#include <fenv.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The calls of a batch follow each other with no barrier between, and are checked at its end. */
enum { BATCH = 5 };

static const char *const form_names[FORMS] = {"blocking", "nonblocking", "persistent"};

static unsigned parse_collectives(char *list)
{
    unsigned bits = 0;
    for (const char *name; (name = strsep(&list, ","));) {
        CHECK(collective_named(name) < GLOBAL_COLLECTIVES, "there is no collective '%s'", name);
        bits |= 1U << collective_named(name);
    }
    return bits;
}

static unsigned parse_forms(char *list)
{
    unsigned bits = 0;
    for (const char *name; (name = strsep(&list, ","));) {
        form f = 0;
        while (strcmp(name, form_names[f]) != 0)
            CHECK(++f < FORMS, "there is no form '%s'", name);
        bits |= 1U << f;
    }
    return bits;
}

static size_t parse_number(const char *text)
{
    size_t number;
    CHECK(parse_bytes(text, &number) && number <= 1024 * MiB, "'%s' is no number up to 1G", text);
    return number;
}

static options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"seed", required_argument, NULL, 's'},      {"first", required_argument, NULL, 'i'},
        {"count", required_argument, NULL, 'n'},     {"collective", required_argument, NULL, 'c'},
        {"form", required_argument, NULL, 'f'},      {"bytes", required_argument, NULL, 'b'},
        {"room", required_argument, NULL, 'r'},      {"intra", no_argument, NULL, 'a'},
        {"inter", no_argument, NULL, 'e'},           {"large-count", no_argument, NULL, 'l'},
        {"every-operation", no_argument, NULL, 'o'}, {"tame", no_argument, NULL, 't'},
        {"verbose", no_argument, NULL, 'v'},         {0}};
    options o = {.seed = 1,
                 .count = 500,
                 .collectives = (1U << GLOBAL_COLLECTIVES) - 1,
                 .forms = (1U << FORMS) - 1,
                 .bytes = 256 * KiB};
    for (int key; (key = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        CHECK(key != '?', "see docs/testing.md for the options");
        o.seed = key == 's' ? parse_number(optarg) : o.seed;
        o.first = key == 'i' ? (int)parse_number(optarg) : o.first;
        o.count = key == 'n' ? (int)parse_number(optarg) : o.count;
        o.bytes = key == 'b' ? parse_number(optarg) : o.bytes;
        o.collectives = key == 'c' ? parse_collectives(optarg) : o.collectives;
        o.forms = key == 'f' ? parse_forms(optarg) : o.forms;
        if (key == 'r') {
            CHECK(!strcmp(optarg, "node") || !strcmp(optarg, "network"), "name node or network");
            o.room = strcmp(optarg, "node") ? NETWORK_ROOM : NODE_ROOM;
        }
        o.intra |= key == 'a';
        o.inter |= key == 'e';
        o.large_count |= key == 'l';
        o.every_operation |= key == 'o';
        o.tame |= key == 't';
        o.verbose |= key == 'v';
    }
    if (!o.intra && !o.inter)
        o.intra = o.inter = true;
    o.inter &= size > 1 && (o.collectives & ~(1U << SCAN | 1U << EXSCAN));
    CHECK(o.intra || o.inter, "there is no such call between groups");
    return o;
}

/* The ranks of `order` before `cut` form one team and the rest another. They may then face each
 * other. */
static team make_team(const int *order, int cut, bool inter)
{
    int position = 0;
    while (order[position] != rank)
        position++;
    team m = {.half = position >= cut, .inter = inter};
    m.rank = position - m.half * cut;
    m.size = m.half ? size - cut : cut;
    m.peer_count = inter ? size - m.size : m.size;
    memcpy(m.members, order + m.half * cut, (size_t)m.size * sizeof *order);
    memcpy(m.peers, order + (m.half != inter) * cut, (size_t)m.peer_count * sizeof *order);
    MPI_Comm_split(WORLD, m.half, position, &m.comm);
    if (inter) {
        MPI_Comm own = m.comm;
        MPI_Intercomm_create(own, 0, WORLD, m.peers[0], 0, &m.comm);
        MPI_Comm_free(&own);
    }
    MPI_Barrier(m.comm); /* Until a blocking call, Tutti leaves the other forms to the host. */
    return m;
}

/* MPI_COMM_WORLD, and shuffled teams of every size. Returns how many. */
static int make_teams(const options *o, team *teams)
{
    int count = 0, order[MAX_RANKS] = {0};
    dice d = o->seed;
    if (o->intra) {
        teams[count++] = (team){.comm = WORLD, .rank = rank, .size = size, .peer_count = size};
        for (int k = 0; k < size; k++)
            teams[0].members[k] = teams[0].peers[k] = k;
    }
    for (int cut = 0; cut <= size / 2; cut++) {
        shuffle(&d, order, size);
        if (o->intra)
            teams[count++] = make_team(order, cut, false);
        if (o->inter && cut > 0 && (!o->intra || cut % 2 || cut == size / 2))
            teams[count++] = make_team(order, cut, true);
    }
    return count;
}

static void announce(const trial *t, const char *stage)
{
    const team *const m = t->team;
    char text[300];
    snprintf(text, sizeof text,
             "%s trial %d: %s %s%s, %d of %s, %s operation, root %d, as rank %d of %d facing %d",
             stage, t->number, form_names[t->form], collective_name(t->collective),
             t->in_place   ? " in place"
             : t->overlaps ? " overlapping"
                           : "",
             t->items, t->basis->name,
             collective_reduces(t->collective) ? reduction_names[t->reduction] : "no", t->root,
             m->rank, m->size, m->inter ? m->peer_count : 0);
    doing("%s", text);
    if (t->options->verbose)
        fprintf(stderr, "[%d] %s\n", rank, text);
}

static void dawdle(dice *own)
{
    if (one_in(own, 8 * size))
        usleep((useconds_t)below(own, 500));
}

/* Persistent requests take part in every round, and the other calls in the first. */
static void run_round(trial *batch, int count, int round, dice *own)
{
    trial *active[BATCH];
    int n = 0, order[BATCH];
    for (trial *t = batch; t < batch + count; t++)
        if (round == 0 || t->form == PERSISTENT) {
            active[n++] = t;
            t->round = round;
            fill_buffers(t);
        }
    for (int i = 0; i < n; i++) {
        dawdle(own);
        announce(active[i], "calling");
        if (active[i]->form == PERSISTENT)
            MPI_Start(&active[i]->request);
        else
            issue(active[i]);
        if (active[i]->form == BLOCKING && one_in(own, 2)) {
            announce(active[i], "checking"); /* This also wipes the buffers, as a program may. */
            check_buffers(active[i]);
            active[i] = NULL;
        }
    }
    shuffle(own, order, n);
    for (int i = 0; i < n; i++) {
        trial *const t = active[order[i]];
        if (!t)
            continue;
        dawdle(own);
        announce(t, "completing");
        MPI_Wait(&t->request, MPI_STATUS_IGNORE);
        check_buffers(t);
    }
}

/* The reference needs no care: every real in it is exact. */
static void draw_rounding(const options *o, dice *own)
{
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    if (!o->tame)
        fesetround(modes[below(own, COUNT(modes))]);
}

static void run_batch(const options *o, const team *teams, int team_count, int first, int count)
{
    static trial batch[BATCH];
    dice shared = dice_for(o->seed, -first - 1), own = dice_for(shared, rank);
    const team *m = NULL;
    draw_rounding(o, &own);
    for (int i = 0; i < count; i++) {
        dice d = dice_for(o->seed, first + i);
        if (!m || one_in(&shared, 3))
            m = &teams[below(&shared, team_count)];
        trial *const t = &batch[i];
        *t = (trial){.options = o, .team = m, .number = first + i, .dice = d};
        draw_trial(t);
        announce(t, "preparing");
        lay_out_buffers(t);
        if (t->form == PERSISTENT)
            issue(t);
    }
    for (int round = 0; round < 2; round++)
        run_round(batch, count, round, &own);
    for (int i = 0; i < count; i++) {
        retire(&batch[i]);
        free_buffers(&batch[i]);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    join_job();
    const options o = parse_options(argc, argv);
    static team teams[MAX_RANKS + 2];
    doing("making communicators");
    draw_rounding(&o, &(dice){dice_for(o.seed, rank)});
    const int team_count = make_teams(&o, teams);
    for (int done = 0; done < o.count; done += BATCH)
        run_batch(&o, teams, team_count, o.first + done,
                  o.count - done < BATCH ? o.count - done : BATCH);
    doing("ending");
    for (int k = 0; k < team_count; k++)
        if (teams[k].comm != WORLD)
            MPI_Comm_free(&teams[k].comm);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
