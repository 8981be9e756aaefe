/* `tutti list`: the catalogue of algorithms. */
#include "commands.h"
#include "options.h"

#include "algorithms/catalogue.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: tutti list [--json] [COLLECTIVE]...\n\n"
    "Prints the algorithms, each with Open MPI's number for it, its parameters at their defaults,\n"
    "whether it can run on a triggered device, and when it applies. To force one:\n\n"
    "    TUTTI_BCAST=chain:fanout=4,segment=32k mpirun -n 8 tutti run ./app\n";

static bool take_json(void *json, const command_option *o, const char *value, error_text *why)
{
    (void)o, (void)value, (void)why;
    return *(bool *)json = true;
}

static const command_option options[] = {
    {"json", 0, NO_VALUE, NULL, "the same for programs, with each parameter's range", take_json,
     NULL},
};

static const option_table table = {"list", usage, options, LENGTH(options)};

static const char *when(const algorithm *a)
{
    return a->between_groups ? "between two groups" : a->when ? a->when->text : "always";
}

static void print_row(const algorithm *a)
{
    error_text number = {""}, parameters = {""};
    if (a->number)
        set_error(&number, "%d", a->number);
    for (parameter i = 0; i < PARAMETERS; i++)
        if (a->parameters[i].taken)
            append_error(&parameters, "%s%s=%s", *parameters.text ? "," : "",
                         parameter_ranges[i].name, format_bytes(a->parameters[i].preset).text);
    printf("  %-19s %-3s %-25s %-7s %s\n", a->name, number.text, parameters.text,
           a->on_device ? "yes" : "", when(a));
}

static void print_table(const bool *wanted)
{
    printf("  %-19s %-3s %-25s %-7s %s\n", "algorithm", "no.", "parameters", "device", "applies");
    for (collective which = 0; which < COLLECTIVES; which++) {
        if (!wanted[which])
            continue;
        puts(collective_name(which));
        FOR_EACH_ALGORITHM (a)
            if (a->collective == which)
                print_row(a);
    }
    const char *separator = "\nRanges: ";
    for (const parameter_range *r = parameter_ranges; r < parameter_ranges + PARAMETERS; r++) {
        if (!r->is_bytes)
            printf("%s%s %zu to %zu", separator, r->name, r->least, r->most);
        separator = ", ";
    }
    puts(". segment=0 means one piece.\nThose for a device also take on=device and "
         "fragment=BYTES.\nThose named shm_ run in shared memory, where fragment=0 leaves the size "
         "to Tutti.");
}

/* NULL if memory ran out. */
static json_t *as_json(const algorithm *a)
{
    json_t *parameters = json_object();
    for (parameter i = 0; i < PARAMETERS; i++) {
        const parameter_range *r = &parameter_ranges[i];
        if (algorithm_takes(a, i) &&
            json_object_set_new(parameters, r->name,
                                json_pack("{sIsIsI}", "default",
                                          (json_int_t)a->parameters[i].preset, "least",
                                          (json_int_t)r->least, "most", (json_int_t)r->most))) {
            json_decref(parameters);
            return NULL;
        }
    }
    return json_pack("{sssssisosssbsbsb}", "collective", collective_name(a->collective), "name",
                     a->name, "number", a->number, "parameters", parameters, "applies", when(a),
                     "between_groups", a->between_groups, "on_device", a->on_device,
                     "in_shared_memory", a->steps != NULL);
}

static int print_json(const bool *wanted)
{
    json_t *all = json_array();
    bool whole = true;
    FOR_EACH_ALGORITHM (a)
        whole = whole && (!wanted[a->collective] || !json_array_append_new(all, as_json(a)));
    whole = whole && !json_dumpf(all, stdout, JSON_INDENT(2)) && puts("") >= 0;
    json_decref(all);
    if (!whole)
        log_line("list: could not write the catalogue");
    return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_list(int argc, char **argv)
{
    bool json = false, wanted[COLLECTIVES];
    error_text why;
    const options_outcome outcome = take_options(&table, argc, argv, &json, &why);
    if (outcome != OPTIONS_TAKEN)
        return answer_options(&table, outcome, &why);
    memset(wanted, optind == argc, sizeof wanted);
    for (int i = optind; i < argc; i++) {
        collective which;
        if (!parse_collective(argv[i], &which, &why)) {
            log_line("list: %s", why.text);
            return EXIT_USAGE;
        }
        wanted[which] = true;
    }
    if (json)
        return print_json(wanted);
    print_table(wanted);
    return EXIT_SUCCESS;
}
