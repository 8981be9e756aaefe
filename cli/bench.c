/* `tutti bench`: checks the options and starts the ranks, whose program is in bench/ranks. */
#include "bench/preferences.h"
#include "commands.h"

#include <stdlib.h>
#include <unistd.h>

int command_bench(int argc, char **argv)
{
    bench_preferences preferences;
    error_text why;
    const options_outcome outcome = take_bench_options(argc, argv, &preferences, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&bench_options, outcome, &why);
    /* Behind their launcher, the ranks cannot see the terminal. */
    launch("bench", preferences.grid.launch, isatty(STDERR_FILENO) ? "--progress" : NULL, argv + 1,
           &why);
    log_line("%s", why.text);
    return EXIT_FAILURE;
}
