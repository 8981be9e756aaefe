/* Tutti's rules file, and what rules make of a call. */
#include "exec/shm/eager.h"
#include "fixture.h"
#include "select/rules_file.h"
#include "select/shm.h"
#include "select/text_file.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static settings s;
static error_text why;

static bool load(const char *name)
{
    rulebook_free(&s.book);
    s = (settings){0};
    return rules_file_read(name, &s.book, &s.link, &why);
}

static void means_what_the_sample_says(const char *name)
{
    if (!load(name))
        fail_msg("%s", why.text);
    assert_true(s.link.kind == LINK_TCP && s.link.bandwidth == 10000000000);
    EXPECT("binomial", BCAST, 4, 1, 1023, BLOCKING);
    EXPECT("chain:fanout=2,segment=8k", BCAST, 4, 1, 1024, PERSISTENT);
    EXPECT("chain:fanout=2,segment=8k", BCAST, 9, 3, 65536, BLOCKING);
    EXPECT("node", BCAST, 4, 1, 65537, BLOCKING);
    EXPECT("node", BCAST, 3, 1, 1024, BLOCKING);
    EXPECT("default", BCAST, 3, 3, 1024, BLOCKING);
    EXPECT("tree:radix=4,on=device", ALLREDUCE, 4, 2, MiB, NONBLOCKING);
    EXPECT("ring", ALLREDUCE, 4, 2, 65544, BLOCKING);
    EXPECT("default", ALLREDUCE, 4, 2, 65536, BLOCKING);
    EXPECT("recursive_doubling", ALLGATHER, 8, 1, 8, BLOCKING);
    EXPECT("ring", ALLGATHER, 6, 1, 8, BLOCKING);
    EXPECT("host", ALLTOALLV, 3, 1, 8, BLOCKING);
    EXPECT("default", ALLTOALLV, 4, 1, 8, BLOCKING);
    EXPECT("auto", BARRIER, 4, 1, 0, BLOCKING);
}

static const char *replaced(const char *text, const char *old, const char *new)
{
    static char result[8192];
    char *to = result;
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        to += sprintf(to, "%.*s%s", (int)(found - text), text, new);
    assert_true(to > result);
    snprintf(to, sizeof result - (size_t)(to - result), "%s", text);
    return result;
}

static void format_1_opens_however_it_was_saved(void **state)
{
    (void)state;
    static const char *const changes[][2] = {{"\n", "\n"},
                                             {"\n", "\r\n"},
                                             {"\n", "\r"},
                                             {"\n", " \n\n\t\n  "},
                                             {" ", "\t"},
                                             {"64k", "64K"},
                                             {"64k", "64KiB"},
                                             {"64k", "65536"},
                                             {"64k", "64 KiB"},
                                             {"bytes<1k", "bytes < 1 KiB"},
                                             {"8k", "8 kB"},
                                             {"1k", "1024 B"},
                                             {" ", "\u00a0"},
                                             {"64k", "64\u202fKiB"},
                                             {"Every", "\xc9very"},
                                             {"\nallreduce", "\ntutti-rules 1\nallreduce"},
                                             {"\nallgather", "\n\ufefftutti-rules 1\r\nallgather"},
                                             {">=", " >= "},
                                             {",", ", "},
                                             {"auto\n", "auto"},
                                             {"tutti-rules", "\xef\xbb\xbftutti-rules"},
                                             {"tutti-rules", "# a\ntutti-rules"}};
    const char *const clean = sample("format-1.rules");
    for (size_t i = 0; i < LENGTH(changes); i++)
        means_what_the_sample_says(text_file(replaced(clean, changes[i][0], changes[i][1])));
    char upper[4096] = "";
    uint16_t wide[4096] = {0xfeff};
    for (size_t i = 0; clean[i]; i++)
        wide[i + 1] = (uint16_t)(upper[i] = (char)toupper(clean[i]));
    means_what_the_sample_says(text_file(upper));
    means_what_the_sample_says(file_of(wide, 2 * strlen(clean) + 2));
}

static void refuses(const char *name, const char *saying)
{
    char wanted[256];
    snprintf(wanted, sizeof wanted, "%s%s", name, saying);
    assert_false(load(name));
    why.text[strlen(wanted)] = '\0';
    assert_string_equal(why.text, wanted);
}

static void faults_get_the_file_the_line_and_the_cause(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"bcats binomial", "there is no collective 'bcats'"},
        {"bcast", "the rule must end with its choice"},
        {"bcast bytes<1k", "the rule must end with its choice"},
        {"bcast ring", "bcast has no algorithm 'ring'"},
        {"bcast chain:fanout=0", "fanout must be a number from 1"},
        {"bcast bytes<1 024 linear", "expected conditions such as bytes<64k and one choice"},
        {"bcast bytes<1 kilo linear", "expected conditions such as"},
        {"bcast chain fanout=2", "expected conditions such as"},
        {"bcast bytes\u22641k linear",
         "only a comment may have characters beyond ASCII, such as byte 0xe2 after 'bcast bytes'"},
        {"bcast\xa0linear", "only a comment may have characters beyond ASCII, such as byte 0xa0"},
        {"bcast lineartutti-rules 1", "a joined file must begin on a line of its own"},
        {"tutti-rules 2", "this Tutti reads format 1, not '2'"},
        {"bcast ranks=1 k linear", "ranks must be a number"},
        {"bcast inter", "rules are not used between groups"},
        {"bcast size<1k linear", "a condition is on ranks, nodes, bytes or form, not on 'size'"},
        {"bcast bytes<1.5k linear", "bytes must be a size such as 64k, not '1.5k'"},
        {"bcast bytes<1,024 linear", "bytes must be a size such as 64k, not '1,024'"},
        {"bcast bytes<-1 linear", "bytes must be a size"},
        {"bcast bytes<99999999999999999999 linear", "bytes must be a size"},
        {"bcast ranks=1k linear", "ranks must be a number"},
        {"bcast ranks!=4 linear", "'!=' is not one of"},
        {"bcast ranks>4 ranks<5 linear", "no call can meet the conditions on ranks"},
        {"bcast form=eager linear", "expected form=blocking"},
        {"bcast form=blocking form=persistent linear", "a rule can name only one form"},
        {"gatherv bytes<1k linear", "gatherv has no size that all ranks know"},
        {"\033[2j linear", "there is no collective '?[2j'"}};
    for (size_t i = 0; i < LENGTH(faults); i++) {
        char text[128], saying[160];
        snprintf(text, sizeof text, "tutti-rules 1\r\n\r\n%s\r\nbcast linear\r\n", faults[i][0]);
        snprintf(saying, sizeof saying, ":3: %s", faults[i][1]);
        refuses(text_file(text), saying);
    }
    refuses(text_file(""), ":1: a rules file begins with 'tutti-rules 1'");
    refuses(text_file("\nbcast linear"), ":2: a rules file begins with");
    refuses(text_file("tutti-rules 2"), ":1: this Tutti reads format 1, not '2'");
    refuses(file_of("tutti-rules 1\n\0", 15), ":2: this is not text");
    refuses(file_of("\xff\xfe"
                    "a",
                    3),
            ": cannot read it as UTF-16");
    refuses("/no/such/file", ": No such file");
    refuses("/", ": Is a directory");
}

static void limits_hold(void **state)
{
    (void)state;
    static char text[LARGEST_TEXT_FILE + 1];
    char *end = stpcpy(text, "tutti-rules 1\n");
    for (int i = 0; i < MOST_RULES; i++)
        end = stpcpy(end, "bcast linear\n");
    memset(end, '#', sizeof text - (size_t)(end - text));
    assert_true(load(file_of(text, LARGEST_TEXT_FILE)));
    refuses(file_of(text, sizeof text), ": the file is larger than 1M");
    refuses("/dev/zero", ": the file is larger than 1M");
    stpcpy(end, "bcast linear\n");
    refuses(text_file(text), ":4098: bcast has more than 4096 rules");
}

static rule random_rule(collective which, unsigned line)
{
    rule r = unconditional_rule(SOURCE_RULES, line);
    r.form = roll(2) ? FORMS : (form)roll(FORMS);
    for (quantity q = 0; q < (has_agreed_size(which) ? QUANTITIES : BY_BYTES); q++) {
        const size_t span = q == BY_BYTES ? 64 : q == BY_RANKS ? 8 : 3;
        r.bounds[q].from = roll(2) * roll(span);
        r.bounds[q].below = roll(2) ? SIZE_MAX : r.bounds[q].from + 1 + roll(span);
    }
    const algorithm *a;
    do
        a = catalogue[roll(ALGORITHMS)];
    while (a->collective != which || a->between_groups);
    r.preference = (preference){
        roll(2) ? PREFERENCE_METHOD : (preference_kind)(PREFERENCE_AUTO + roll(3)), method_of(a)};
    return r;
}

static void load_random_rules(collective which)
{
    rule rules[6];
    char text[4096], *end = stpcpy(text, "tutti-rules 1\n");
    for (unsigned i = 0; i < LENGTH(rules); i++) {
        rules[i] = random_rule(which, i + 2);
        end += sprintf(end, "%s %s %s\n", collective_name(which), conditions_format(&rules[i]).text,
                       preference_format(&rules[i].preference).text);
    }
    if (!load(text_file(text)))
        fail_msg("%s in\n%s", why.text, text);
    for (size_t i = 0; i < LENGTH(rules); i++) {
        const rule *const read = &s.book.lists[which].rules[i];
        assert_memory_equal(read->bounds, rules[i].bounds, sizeof read->bounds);
        assert_true(read->form == rules[i].form && read->line == rules[i].line);
        assert_string_equal(preference_format(&read->preference).text,
                            preference_format(&rules[i].preference).text);
    }
}

/* Ranks that take the eager form never ask choose(), so the two must not differ. */
static void random_rules_read_back_and_choose_only_what_applies(void **state)
{
    (void)state;
    size_t planned = 0, eager = 0;
    for (int trial = 0; trial < 20000; trial++) {
        occasion o = {(collective)(trial / 20 % COLLECTIVES), 1 + (int)roll(9), 1, 8 * roll(12),
                      (form)roll(FORMS)};
        o.nodes = roll(2) ? 1 : 1 + (int)roll((size_t)o.ranks);
        if (trial % 20 == 0)
            load_random_rules(o.collective);
        s.reproducible = !roll(4);
        call c = call_for(o);
        c.problem.commutes = !c.reducer || roll(4);
        c.problem.in_place = o.collective > BCAST && roll(2);
        c.problem.root = collective_has_root(o.collective) ? (int)roll((size_t)o.ranks) : 0;
        const abilities can = {.node = node_of(o)};
        choice made;
        choose(&made, &s, &can, &c, o.form);
        planned += made.path == PATH_P2P;
        assert_true(made.path == PATH_HOST || algorithm_applies(made.method.algorithm, &c.problem));
        assert_true(made.path != PATH_NODE || can.node);
        if (o.form != PERSISTENT &&
            c.problem.bytes < eager_limit(&s, &can, o.collective, o.ranks, o.form)) {
            const method flat = flat_method(o.collective);
            assert_int_equal(made.path, PATH_NODE);
            assert_true(methods_equal(&made.method, &flat));
            eager++;
        }
        free((void *)c.problem.placement);
    }
    assert_true(planned > 1000 && eager > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(format_1_opens_however_it_was_saved),
        cmocka_unit_test(faults_get_the_file_the_line_and_the_cause),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(random_rules_read_back_and_choose_only_what_applies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
