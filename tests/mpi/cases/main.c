/* cases [--threads] NAME... [-NAME...]
 *
 * Runs the cases or topics named, but for those after a minus. `all` and `habits` are groups of
 * topics, and `all` ends with the case inside_finalize. */
#include "cases/cases.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    const test_case *cases;
    const char *group;
} topics[] = {
    {"datatypes", datatypes, "all"},
    {"arguments", arguments, "all"},
    {"errors", errors, "all"},
    {"reductions", reductions, "all"},
    {"communicators", communicators, "all"},
    {"progress", progress, "all"},
    {"requests", requests, "all"},
    {"lifetimes", lifetimes, "all"},
    {"liberties", liberties, "habits"},
    {"room", room, "habits"},
    {"callbacks", callbacks, "habits"},
    {"waits", waits, "habits"},
    {"footprint", footprint, "habits"},
    {"mismatches", mismatches, NULL},
    {"sleeping", sleeping, NULL},
    {"large", large, NULL},
};

bool has_threads;

static bool is_listed(char **words, const char *sign, const char *name)
{
    for (; *words; words++)
        if (!strncmp(*words, sign, strlen(sign)) && !strcmp(*words + strlen(sign), name))
            return true;
    return false;
}

static bool is_chosen(char **words, const char *topic, const char *group, const char *name)
{
    return !is_listed(words, "-", topic) && !is_listed(words, "-", name) &&
           (is_listed(words, "", topic) || is_listed(words, "", name) ||
            (group && is_listed(words, "", group)));
}

static void run(const test_case *c)
{
    const double start = MPI_Wtime();
    doing("%s", c->name);
    if (size >= c->fewest_ranks)
        c->run();
    release_buffers();
    if (rank == 0 && size >= c->fewest_ranks)
        printf("%s ran in %.2f s\n", c->name, MPI_Wtime() - start);
    fflush(stdout);
    doing("ending");
}

static int on_self_freed(MPI_Comm comm, int key, void *attribute, void *extra)
{
    (void)comm, (void)key, (void)attribute, (void)extra;
    run(&(test_case)CASE(inside_finalize, 1));
    return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    int level = MPI_THREAD_SINGLE, chosen = 0;
    if (is_listed(argv, "--", "threads"))
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    else
        MPI_Init(&argc, &argv);
    has_threads = level == MPI_THREAD_MULTIPLE;
    join_job();

    /* Attributes are deleted newest first. Set before any collective, this one goes after every
     * clean-up that a library attaches to MPI_COMM_SELF on first use. */
    if (is_chosen(argv, "lifetimes", "all", "inside_finalize")) {
        int key;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_self_freed, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        MPI_Comm_free_keyval(&key);
        chosen++;
    }
    for (int t = 0; t < COUNT(topics); t++)
        for (const test_case *c = topics[t].cases; c->name; c++)
            if (is_chosen(argv, topics[t].name, topics[t].group, c->name)) {
                run(c);
                chosen++;
            }
    CHECK(chosen, "no case was chosen");
    MPI_Finalize();
    return EXIT_SUCCESS;
}
