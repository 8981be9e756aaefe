#include "doctor/examination.h"

#include "base/text.h"
#include "select/rules_file.h"
#include "select/settings.h"

#include <glob.h>
#include <hwloc.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP(field, text) snprintf(field, sizeof(field), "%s", text)

/* NULL if it cannot be read. */
static hwloc_topology_t load_topology(void)
{
    hwloc_topology_t machine;
    if (hwloc_topology_init(&machine))
        return NULL;
    if (!hwloc_topology_load(machine))
        return machine;
    hwloc_topology_destroy(machine);
    return NULL;
}

static int count_reached(hwloc_topology_t machine, hwloc_obj_type_t type, hwloc_const_bitmap_t cpus)
{
    int count = 0;
    for (hwloc_obj_t part = NULL; (part = hwloc_get_next_obj_by_type(machine, type, part));)
        count += hwloc_bitmap_intersects(part->cpuset, cpus);
    return count;
}

bool process_is_unbound(void)
{
    hwloc_topology_t machine = load_topology();
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    const bool moves = machine && cpus &&
                       !hwloc_get_cpubind(machine, cpus, HWLOC_CPUBIND_PROCESS) &&
                       (count_reached(machine, HWLOC_OBJ_L3CACHE, cpus) > 1 ||
                        count_reached(machine, HWLOC_OBJ_PACKAGE, cpus) > 1);
    hwloc_bitmap_free(cpus);
    if (machine)
        hwloc_topology_destroy(machine);
    return moves;
}

/* Of several rows for one form, one that is not the node's tells most. */
static void read_row(examination *e, json_t *row)
{
    const char *name, *shape, *path, *reason = "";
    if (json_unpack(row, "{ss ss ss s?s}", "collective", &name, "form", &shape, "path", &path,
                    "reason", &reason) ||
        strcmp(name, "allreduce") != 0)
        return;
    if (!strcmp(shape, "blocking")) {
        KEEP(e->blocking_path, path);
        KEEP(e->blocking_reason, reason);
    } else {
        KEEP(e->nonblocking_path, path);
        KEEP(e->nonblocking_reason, reason);
    }
}

bool examination_read_report(examination *e, int descriptor)
{
    json_t *const report = json_loadfd(descriptor, 0, NULL), *rows = NULL;
    const char *aside = "", *why_no_single_copy = "";
    const bool is_whole = !json_unpack(
        report, "{so s?s s?{si ss}}", "collectives", &rows, "left_to_host", &aside,
        "single_copy_off", "ranks", &e->ranks_without_single_copy, "reason", &why_no_single_copy);
    KEEP(e->left_to_host, aside);
    KEEP(e->single_copy_reason, why_no_single_copy);
    for (size_t i = 0; i < json_array_size(rows); i++)
        read_row(e, json_array_get(rows, i));
    json_decref(report);
    return is_whole;
}

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static bool is_on(const char *path, const char *name)
{
    return !strcmp(path, name);
}

/* Empty if there is no such file. */
static bytes_text kernel_setting(const char *file)
{
    bytes_text value = {""};
    FILE *const from = fopen(file, "re");
    if (from && fgets(value.text, sizeof value.text, from))
        value.text[strcspn(value.text, "\n")] = '\0';
    if (from)
        fclose(from);
    return value;
}

static void print_topology(const examination *e, FILE *to)
{
    static const struct {
        hwloc_obj_type_t type;
        const char *name;
    } parts[] = {{HWLOC_OBJ_PACKAGE, "socket"},
                 {HWLOC_OBJ_NUMANODE, "NUMA node"},
                 {HWLOC_OBJ_L3CACHE, "L3 cache"},
                 {HWLOC_OBJ_CORE, "core"}};
    hwloc_topology_t machine = load_topology();
    hwloc_obj_t socket = machine ? hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0) : NULL;
    const char *const model = socket ? hwloc_obj_get_info_by_name(socket, "CPUModel") : NULL;
    fprintf(to, "topology       %s", model ? model : "a processor of no name");
    for (size_t i = 0; machine && i < LENGTH(parts); i++) {
        const int count = hwloc_get_nbobjs_by_type(machine, parts[i].type);
        fprintf(to, "%s %d %s%s", i ? "," : ":", count, parts[i].name, plural(count));
    }
    fputs(e->nodes > 1 ? ", on the first node\n" : "\n", to);
    if (machine)
        hwloc_topology_destroy(machine);
}

static void print_gpus(FILE *to)
{
    static const struct {
        const char *files, *name;
    } kinds[] = {{"/dev/nvidia[0-9]*", "NVIDIA"},
                 {"/dev/kfd", "AMD"},
                 {"/dev/dri/renderD*", "other render"}};
    size_t found = 0;
    fputs("GPU           ", to);
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        glob_t files;
        int usable = 0;
        if (glob(kinds[i].files, 0, NULL, &files))
            continue;
        for (size_t j = 0; j < files.gl_pathc; j++)
            usable += !access(files.gl_pathv[j], R_OK | W_OK);
        globfree(&files);
        if (usable)
            fprintf(to, "%s %d %s device%s", found++ ? "," : "", usable, kinds[i].name,
                    plural(usable));
    }
    fputs(found ? "\n" : " none that this job may open\n", to);
}

static void print_findings(const examination *e, const settings *s, FILE *to)
{
    const bool is_served = !*e->left_to_host;
    placement *const nodes = placement_deal(2, 2, false);
    if (nodes)
        placement_learn(nodes, e->link);
    const link_model link = link_between(nodes, &s->link);
    free(nodes);
    fprintf(to, "host           %s, with %d rank%s on %d node%s\n", e->host, e->ranks,
            plural(e->ranks), e->nodes, plural(e->nodes));
    fprintf(to, "calls          blocking ones go to %s, nonblocking ones to %s\n",
            is_on(e->blocking_path, "host") ? "the host" : "Tutti",
            is_on(e->nonblocking_path, "host") ? "the host" : "Tutti");
    if (is_on(e->blocking_path, "node"))
        fprintf(to, "shared memory  %s for each rank\n", format_bytes(s->pool_share).text);
    else
        fputs("shared memory  not in use\n", to);
    fprintf(to, "single copy    %s\n", is_served && !e->ranks_without_single_copy ? "on" : "off");
    print_topology(e, to);
    fprintf(to, "network        %s RDMA adapter; plans are made for %s\n",
            e->link.has_fabric ? "an" : "no", link_format(&link).text);
    print_gpus(to);
}

static void print_single_copy_cure(const examination *e, FILE *to)
{
    const bytes_text scope = kernel_setting("/proc/sys/kernel/yama/ptrace_scope");
    if (!strstr(e->single_copy_reason, "Linux"))
        fputs("  Set TUTTI_SINGLE_COPY=on, unless it was turned off for a reason.\n", to);
    else if (*scope.text && *scope.text != '0')
        fprintf(to,
                "  kernel.yama.ptrace_scope is %s. As root: sysctl kernel.yama.ptrace_scope=0\n",
                scope.text);
    else
        fputs("  Give the ranks one PID namespace, and allow process_vm_readv (Docker: --cap-add "
              "SYS_PTRACE).\n",
              to);
}

static void print_pool_cure(const settings *s, FILE *to)
{
    if (!s->pool_share)
        fputs("  Unset TUTTI_POOL.\n", to);
    else
        fprintf(to,
                "  Give the ranks one IPC namespace, and raise kernel.shmmax (now %s) and\n"
                "  kernel.shmall, or lower TUTTI_POOL.\n",
                kernel_setting("/proc/sys/kernel/shmmax").text);
}

/* Returns how many there are. */
static int print_ailments(const examination *e, const settings *s, FILE *to)
{
    int count = 0;
    if (*e->left_to_host) {
        fprintf(to, "- Tutti serves no call: %s.\n  See faults.md in the manual for the cure.\n",
                e->left_to_host);
        return 1;
    }
    if (is_on(e->blocking_path, "p2p") && !s->preferences[ALLREDUCE].kind && !*s->rules_file) {
        count++;
        fputs("- The ranks of a node share no memory, so every call goes by messages.\n", to);
        print_pool_cure(s, to);
    } else if (e->ranks_without_single_copy) {
        count++;
        fprintf(to, "- Long blocks are copied twice on %d rank%s: %s.\n",
                e->ranks_without_single_copy, plural(e->ranks_without_single_copy),
                e->single_copy_reason);
        print_single_copy_cure(e, to);
    }
    if (is_on(e->blocking_path, "host")) {
        count++;
        fprintf(to, "- Sums go to the host: %s.\n  `tutti explain allreduce` names it.\n",
                e->blocking_reason);
    } else if (is_on(e->nonblocking_path, "host")) {
        count++;
        fprintf(to,
                "- Nonblocking and persistent calls gain nothing: %s.\n"
                "  install.md in the manual lists the hosts that allow them.\n",
                e->nonblocking_reason);
    }
    if (e->is_crowded) {
        count++;
        fputs("- Ranks outnumber processors, so they wait for each other's time slices.\n"
              "  Start at most one rank for each core.\n",
              to);
    } else if (e->unbound_ranks) {
        count++;
        fprintf(to,
                "- %d rank%s may move away from their caches and memory.\n"
                "  Bind them: mpirun --bind-to core, or srun --cpu-bind=cores.\n",
                e->unbound_ranks, plural(e->unbound_ranks));
    }
    if (e->nodes > 1 && !e->link.has_fabric && !e->link.bandwidth && link_is_automatic(&s->link) &&
        !*s->rules_file) {
        count++;
        fputs("- Linux does not tell the rate of the links, so plans rest on a typical one.\n"
              "  Measure yours with `tutti tune`, or give them in TUTTI_LINK.\n",
              to);
    }
    if (s->check || s->timeout > 0 || s->reproducible) {
        count++;
        fputs("- TUTTI_CHECK, TUTTI_TIMEOUT or TUTTI_REPRODUCIBLE is on, which slows calls.\n"
              "  Unset it once it has done its work.\n",
              to);
    }
    return count;
}

/* The library has already refused any fault in the settings. */
void print_examination(const examination *e, FILE *to)
{
    static settings in_force;
    settings_read(&in_force, environ, &(error_text){0});
    print_findings(e, &in_force, to);
    fputs("\nWhat costs speed:\n", to);
    if (!print_ailments(e, &in_force, to))
        fputs("Nothing that Tutti can see.\n", to);
    fputs("\n`tutti run --compare` says what Tutti saves in a program of yours.\n", to);
}
