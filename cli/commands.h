/* The subcommands of `tutti`. Each gets its own name as argv[0] and returns the exit status. */
#pragma once

enum { EXIT_USAGE = 2 };

int command_run(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_tune(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_verify(int argc, char **argv);
int command_list(int argc, char **argv);
