/* `tutti bench`: checks the options and starts the ranks, whose program is in bench/ranks. */
#include "bench/wishes.h"
#include "commands.h"

#include <stdlib.h>
#include <unistd.h>

int command_bench(int argc, char **argv)
{
    bench_wishes wishes;
    refusal why;
    const options_outcome outcome = take_bench_options(argc, argv, &wishes, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&bench_options, outcome, &why);
    /* Behind their launcher, the ranks cannot see the terminal. */
    launch("bench", wishes.grid.launch, isatty(STDERR_FILENO) ? "--progress" : NULL, argv + 1,
           &why);
    complain("%s", why.text);
    return EXIT_FAILURE;
}
