/* `tutti explain`: makes the library's own choice for one call, and simulates its plans. */
#include "commands.h"
#include "drawing.h"
#include "explain/picture.h"
#include "explain/question.h"
#include "files.h"
#include "select/open_mpi/settings.h"
#include "select/predict.h"
#include "select/rules_file.h"
#include "select/select.h"
#include "select/text_file.h"
#include "verify/shm/verify.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RUNNERS_UP = 5, LATEST_OPEN_MPI = 5, MOST_SIMULATED_RANKS = 4096 };

typedef struct {
    const question *asked;
    settings settings;
    scenario scenario;
    call call;
    choice made;
    error_text subject, answer, cause;
    candidate ranked[MOST_CANDIDATES];
    size_t candidates;
} study;

static bool read_settings(settings *s, error_text *why)
{
    if (!settings_read(s, environ, why) || !settings_read_rules(s, why))
        return false;
    return !s->follow_host ||
           open_mpi_rules(&(open_mpi){LATEST_OPEN_MPI, look_up_in_environment}, &s->book, why);
}

static void name_source(const study *s, selection found, error_text *to)
{
    char name[32] = "";
    const char *const word = collective_name(s->asked->collective);
    for (size_t i = 0; word[i]; i++)
        name[i] = (char)toupper(word[i]);
    switch (found.source) {
    case SOURCE_DEFAULT:
        set_error(to, s->made.path == PATH_NODE ? "Tutti's own choice for ranks that share a node"
                                                : "Tutti's own choice: the least predicted time");
        break;
    case SOURCE_REPRODUCIBLE:
        set_error(to, "--reproducible, which fixes the order of operands");
        break;
    case SOURCE_HINT:
        set_error(to, "--algorithm");
        break;
    case SOURCE_SETTING:
        set_error(to, "TUTTI_%s=%s", name, preference_format(found.preference).text);
        break;
    case SOURCE_RULES:
        set_error(to, "%.300s:%u: %s %s", s->settings.rules_file, found.rule->line, word,
                  conditions_format(found.rule).text);
        break;
    case SOURCE_TUNED_VARIABLE:
        set_error(to, "Open MPI's coll_tuned_%s_algorithm", word);
        break;
    case SOURCE_TUNED_FILE:
        set_error(to, "Open MPI's rule %s", conditions_format(found.rule).text);
        locate_error(to, look_up_in_environment("tuned", "dynamic_rules_filename", VARIABLE_TEXT),
                     found.rule->line);
        break;
    case SOURCE_PORTALS_VARIABLE:
        set_error(to, "Open MPI's coll_portals4_use_binomial_gather_algorithm");
    }
}

static bool has_plan(const choice *made)
{
    return made->path == PATH_P2P || made->path == PATH_DEVICE;
}

static void decide(study *s)
{
    preference hints[COLLECTIVES] = {0};
    hints[s->asked->collective] = s->asked->forced;
    const node here = {.single_copy = true};
    const abilities can = {.node = s->asked->nodes == 1 && s->settings.pool_share ? &here : NULL,
                           .hints = hints};
    const selection found = find_preference(&s->settings, &can, &s->call, s->asked->form);
    choose(&s->made, &s->settings, &can, &s->call, s->asked->form);
    name_source(s, found, &s->cause);
    /* Only a job can tell whether there is a device. */
    const bool wants_device = has_plan(&s->made) && found.preference->method.on_device &&
                              found.preference->method.algorithm == s->made.method.algorithm;
    if (s->made.reason && !wants_device)
        append_error(&s->cause, " (%s)", s->made.reason);
    if (has_plan(&s->made))
        set_error(&s->answer, "%s, %s", method_format(&s->made.method).text,
                  wants_device ? "on the device if it can take the call, or else over messages"
                               : "over the host's messages");
    else if (s->made.path == PATH_NODE)
        set_error(&s->answer, "%s, in the node's shared memory",
                  method_format(&s->made.method).text);
    else
        set_error(&s->answer, "host, the MPI's own collective");
}

static figure_text format_amount(size_t bytes)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};
    double amount = (double)bytes;
    size_t steps = 0;
    for (; amount >= 1000; steps++)
        amount /= 1024;
    figure_text result;
    snprintf(result.text, sizeof result.text, "%.3g%s", amount, units[steps]);
    return result;
}

/* Call timeline_free whatever the outcome. */
static bool simulate(const study *s, const method *how, timeline *t, error_text *why)
{
    *t = (timeline){0};
    return s->scenario.ranks <= MOST_SIMULATED_RANKS
               ? clock_run(&s->scenario, how, &s->settings.link, t, why)
               : set_error(why, "there are more than %d ranks", MOST_SIMULATED_RANKS);
}

static void print_row(const study *s, const method *how, bool chosen, FILE *to)
{
    timeline t;
    error_text why;
    fprintf(to, "%c %-46s %9s", chosen ? '*' : ' ', method_format(how).text,
            format_seconds(in_seconds(predict(&s->call.problem, how, &s->settings.link))).text);
    if (simulate(s, how, &t, &why))
        fprintf(to, " %9s %6zu %8zu %7s %8s\n", format_seconds(t.end).text, t.depth, t.messages,
                format_amount(t.bytes).text, format_amount(t.busiest_link_bytes).text);
    else
        fprintf(to, "  not simulated: %s\n", why.text);
    timeline_free(&t);
}

static void print_shm_row(const study *s, const method *how, bool chosen, FILE *to)
{
    double seconds;
    error_text why;
    fprintf(to, "%c %-46s %9s", chosen ? '*' : ' ', method_format(how).text,
            format_seconds(in_seconds(predict(&s->call.problem, how, &s->settings.link))).text);
    if (shm_clock(&s->scenario, how, &seconds, &why))
        fprintf(to, " %9s\n", format_seconds(seconds).text);
    else
        fprintf(to, "  not simulated: %s\n", why.text);
}

static void print_shm_rows(const study *s, FILE *to)
{
    candidate ranked[MOST_CANDIDATES];
    const size_t count = rank_shm_candidates(&s->call.problem, ranked);
    fprintf(to, "  %-46s %9s %9s\n", "in shared memory, on a model of a node", "predicted",
            "simulated");
    print_shm_row(s, &s->made.method, true, to);
    for (const candidate *c = ranked; c < ranked + count; c++)
        if (c->method.algorithm != s->made.method.algorithm)
            print_shm_row(s, &c->method, false, to);
    fputc('\n', to);
}

static void print_link_source(const study *s, FILE *to)
{
    const placement *const where = s->scenario.placement;
    const link_model *const given = &s->settings.link;
    if (where && given->bandwidth)
        fputs("      the bandwidth is from TUTTI_LINK or the rules\n", to);
    else if (where && where->bandwidth && !given->kind)
        fprintf(to, "      the bandwidth is %s, as Linux tells it\n", machine_link()->source);
    else if (where)
        fprintf(to, "      the bandwidth is a typical one%s\n",
                given->kind ? "" : ", since Linux tells none");
    fputc('\n', to);
}

static bool print_study(const void *what, FILE *to)
{
    const study *const s = what;
    const link_model link = link_between(s->scenario.placement, &s->settings.link);
    fprintf(to, "%s\nruns: %s\nby:   %s\nlink: %s\n", s->subject.text, s->answer.text,
            s->cause.text, link_format(&link).text);
    print_link_source(s, to);
    if (s->made.path == PATH_NODE)
        print_shm_rows(s, to);
    if (!has_plan(&s->made))
        fputs("Over messages, the best would be:\n", to);
    fprintf(to, "  %-46s %9s %9s %6s %8s %7s %8s\n", "algorithm", "predicted", "simulated",
            "rounds", "messages", "bytes", "one link");
    if (has_plan(&s->made))
        print_row(s, &s->made.method, true, to);
    for (size_t i = 0, shown = 0; i < s->candidates && shown < RUNNERS_UP; i++)
        if (!has_plan(&s->made) || !methods_equal(&s->ranked[i].method, &s->made.method)) {
            print_row(s, &s->ranked[i].method, false, to);
            shown++;
        }
    const problem *const x = &s->call.problem;
    if (is_neighborhood(x->collective))
        fputs("\nThe ranks form a periodic grid of three dimensions.\n", to);
    if (x->in_starts || x->out_starts)
        fputs("\nThe simulation has uneven blocks, of 0 to 3 times that size.\n", to);
    return true;
}

static bool draw(const study *s, error_text *why)
{
    const method *const how = has_plan(&s->made) ? &s->made.method : &s->ranked[0].method;
    error_text title, subtitle;
    set_error(&title, "%.200s: %s", s->subject.text, method_format(how).text);
    if (has_plan(&s->made))
        set_error(&subtitle, "By %.400s", s->cause.text);
    else
        set_error(&subtitle, "The best plan over messages. The call itself takes %.100s",
                  s->answer.text);
    timeline t;
    const picture p = {&t, s->scenario.placement, title.text, subtitle.text};
    const bool drawn = simulate(s, how, &t, why) && picture_is_drawable(&t, why) &&
                       write_file(s->asked->svg, write_picture, &p, why);
    timeline_free(&t);
    if (drawn && strcmp(s->asked->svg, "-") != 0)
        log_line("wrote %s", s->asked->svg);
    return drawn;
}

/* Reductions are sums of doubles, where the size allows. */
static bool explain(study *s, const placement *where, error_text *why)
{
    const question *const q = s->asked;
    const bool reduces = collective_reduces(q->collective);
    const reducer sum = {.operation = OP_SUM, .element = ELEMENT_DOUBLE};
    s->scenario =
        (scenario){.collective = q->collective,
                   .ranks = q->ranks,
                   .root = q->root,
                   .bytes = q->bytes,
                   .unit = reduces && q->bytes % sizeof(double) == 0 ? sizeof(double) : 1,
                   .commutes = !q->ordered,
                   .in_place = q->in_place,
                   .placement = where,
                   .shares_memory = where && s->settings.pool_share && q->form == BLOCKING};
    role first;
    if (!scenario_role(&s->scenario, q->root, &first))
        return set_error(why, "out of memory");
    s->call = (call){.problem = first.problem, .reducer = reduces ? &sum : NULL};
    s->call.problem.bytes = problem_bytes(q->collective, q->bytes, q->ranks);
    set_error(&s->subject, "%s%s%s of %s bytes, %d rank%s on %d node%s",
              q->form == BLOCKING ? "" : form_name(q->form), q->form == BLOCKING ? "" : " ",
              collective_name(q->collective), format_bytes(q->bytes).text, q->ranks,
              q->ranks == 1 ? "" : "s", q->nodes, q->nodes == 1 ? "" : "s");
    decide(s);
    s->candidates = rank_candidates(&s->call.problem, &s->settings.link, s->ranked);
    const bool prints_picture = q->svg && !strcmp(q->svg, "-");
    const bool done =
        (prints_picture || write_file("-", print_study, s, why)) && (!q->svg || draw(s, why));
    s->call.reducer = NULL;
    role_free(&first);
    return done;
}

int command_explain(int argc, char **argv)
{
    static study s;
    static question q;
    error_text why;
    const options_outcome outcome = take_question(argc, argv, &q, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&explain_options, outcome, &why);
    s.asked = &q;
    placement *const where = q.nodes > 1 ? placement_deal(q.ranks, q.nodes, q.round_robin) : NULL;
    link_facts own = machine_link()->facts;
    own.machine = 0; /* the other nodes are like this one, not containers on it */
    if (where)
        placement_learn(where, own);
    set_error(&why, "out of memory");
    const bool done =
        (where || q.nodes == 1) && read_settings(&s.settings, &why) && explain(&s, where, &why);
    if (!done)
        log_line("%s", why.text);
    rulebook_free(&s.settings.book);
    free(where);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
