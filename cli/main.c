/* The `tutti` command: picks a subcommand. */
#include "commands.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int command_help(int argc, char **argv);

static const struct {
    const char *name;
    int (*start)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", command_run, "run a program on Tutti"},
    {"doctor", command_doctor, "say what Tutti finds here, and what costs speed"},
    {"bench", command_bench, "time Tutti beside the host MPI"},
    {"tune", command_tune, "measure the algorithms here, and write rules"},
    {"explain", command_explain, "say which algorithm a call would take, and why"},
    {"list", command_list, "print the algorithms and their parameters"},
    {"verify", command_verify, "prove the algorithms' plans right, with no MPI job"},
    {"help", command_help, "print this text, or a command's options"},
};

static void print_usage(FILE *to)
{
    fputs("usage: tutti COMMAND [ARGUMENTS]\n"
          "       tutti --version\n\n"
          "Faster collectives for unmodified MPI programs: mpirun -n 4 tutti run ./app\n\n",
          to);
    for (size_t i = 0; i < LENGTH(commands); i++)
        fprintf(to, "  %-8s %s\n", commands[i].name, commands[i].summary);
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < LENGTH(commands); i++)
        if (!strcmp(argv[0], commands[i].name))
            return commands[i].start(argc, argv);
    error_text why;
    set_error(&why, "there is no command '%.100s'; choose from", argv[0]);
    for (size_t i = 0; i < LENGTH(commands); i++)
        append_error(&why, "%s %s", i ? "," : "", commands[i].name);
    log_line("%s", why.text);
    return EXIT_USAGE;
}

static int command_help(int argc, char **argv)
{
    if (argc > 1 && argv[1][0] != '-')
        return dispatch(2, (char *[]){argv[1], "--help", NULL});
    print_usage(stdout);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("tutti " TUTTI_VERSION);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
        return command_help(argc - 1, argv + 1);
    return dispatch(argc - 1, argv + 1);
}
