/* `tutti run`: becomes the program, with the right library preloaded. */
#include "base/environment.h"
#include "commands.h"
#include "options.h"
#include "run/preload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As env and timeout have them, to stand apart from a program's usual statuses. */
enum { EXIT_REFUSED = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static bool take_host(void *stated, const command_option *option, const char *value,
                      error_text *why)
{
    (void)option;
    return (*(const host **)stated = host_named(value, why));
}

static const command_option options[] = {
    {"mpi", 0, NEEDS_VALUE, "NAME", "the program's MPI: openmpi, mpich or abi", take_host, NULL},
    {"compare", 0, NO_VALUE, NULL, "time the host and Tutti in turns, and say what Tutti saves",
     take_variable, "TUTTI_COMPARE"},
    {"report", 0, MAY_HAVE_VALUE, "FILE", "at exit, print a table of calls, or write JSON",
     take_variable, "TUTTI_REPORT"},
    {"trace", 0, NEEDS_VALUE, "FILE", "write a timeline for Perfetto", take_variable,
     "TUTTI_TRACE"},
    {"check", 0, NO_VALUE, NULL, "stop if ranks disagree on a call", take_variable, "TUTTI_CHECK"},
    {"timeout", 0, NEEDS_VALUE, "SECONDS", "name the ranks that a call waits for, and stop",
     take_variable, "TUTTI_TIMEOUT"},
    {"reproducible", 0, NO_VALUE, NULL, "give reductions the same bits on every run", take_variable,
     "TUTTI_REPRODUCIBLE"},
    {"zero-copy", 0, NO_VALUE, NULL, "put long blocks of malloc where other ranks can reach them",
     take_variable, "TUTTI_ZERO_COPY"},
    {"rules", 0, NEEDS_VALUE, "FILE", "choose algorithms by rules, as from `tutti tune`",
     take_variable, "TUTTI_RULES"},
};

static const option_table table = {
    "run",
    "usage: mpirun -n RANKS tutti run [OPTIONS] PROGRAM [ARGUMENTS]\n\n"
    "Runs an unmodified MPI program on Tutti's collectives. Its MPI is found from its libraries,\n"
    "also behind a script or Python, or else from the launcher.\n"
    "TUTTI_BCAST=chain:fanout=4 and the like force an algorithm; `tutti list` shows them.\n"
    "In the name of a report or a trace, %j stands for the job's number.\n"
    "With --timeout=SECONDS,wait the job goes on after the message.\n",
    options, LENGTH(options)};

/* Refuses a command line that cannot be meant, whatever Tutti was built for. */
static bool is_coherent(const host *stated, const finding *program, error_text *why)
{
    const linkage *loads = &program->linkage;
    const char *user = program->user.text;
    const host *expected = stated ? stated : launching_host();
    if (program->sign == NO_SIGN)
        return true;
    if (expected && loads->host != expected && (stated || loads->host->launcher_sign))
        return set_error(why, "%.300s uses %s (%.50s), but %s %s", user, loads->host->title,
                         loads->soname, stated ? "--mpi says" : "the launcher belongs to",
                         expected->title);
    return program->sign != SIGN_LINKED || *loads->mpi.text ||
           set_error(why, "%.300s needs %.100s, which is missing", user, loads->soname);
}

/* Whether the word after a bare --report looks like its file, and not like a program. */
static bool lacks_equals_sign(char *const *command)
{
    return text_matches(command[-1], "--repo?(r?(t))") && access(*command, X_OK) &&
           text_matches(*command, "*.@(json|txt|out|log)");
}

int command_run(int argc, char **argv)
{
    const host *stated = NULL;
    error_text why;
    const options_outcome outcome = take_options(&table, argc, argv, &stated, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&table, outcome, &why);
    char *const *command = argv + optind;
    if (!*command) {
        log_line("name a program to run; see `tutti run --help`");
        return EXIT_USAGE;
    }
    if (lacks_equals_sign(command)) {
        log_line("%s is not a program. For a file, write --report=%s", *command, *command);
        return EXIT_USAGE;
    }

    finding program;
    detect_mpi(command, stated ? stated : launching_host(), &program);
    const bool coherent = is_coherent(stated, &program, &why);
    /* A guess must not stop a program that may have no use for MPI. */
    if (!coherent && (stated || program.sign == SIGN_LINKED)) {
        log_line("%s", why.text);
        return EXIT_REFUSED;
    }
    const host *chosen = program.sign == NO_SIGN ? stated : program.linkage.host;
    if ((!coherent || (chosen && !preload_tutti(chosen, &program, &why))) && speaks_for_job())
        log_line("%s. Running without Tutti", why.text);
    execvp(command[0], command);
    const int cause = errno;
    log_line("cannot run %s: %s", command[0], strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
