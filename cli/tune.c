/* `tutti tune`: checks the options and starts the ranks, whose program is in tune/ranks. */
#include "commands.h"
#include "tune/wishes.h"

#include <stdlib.h>
#include <unistd.h>

int command_tune(int argc, char **argv)
{
    tune_wishes wishes;
    refusal why;
    const options_outcome outcome = take_tune_options(argc, argv, &wishes, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&tune_options, outcome, &why);
    launch("tune", wishes.grid.launch, isatty(STDERR_FILENO) ? "--progress" : NULL, argv + 1, &why);
    complain("%s", why.text);
    return EXIT_FAILURE;
}
