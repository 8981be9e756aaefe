#include "select/link_facts.h"

#include "select/link_shaper.h"

#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char text[64];
} line;

/* Empty if the file cannot be read. */
static line read_line(const char *folder, const char *name)
{
    char path[PATH_MAX];
    line result = {""};
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *const file = fopen(path, "re");
    if (file && !fgets(result.text, sizeof result.text, file))
        result.text[0] = '\0';
    if (file)
        fclose(file);
    return result;
}

/* Linux gives -1 for a rate that it does not know. */
static uint64_t read_rate(const char *folder, const char *name, uint64_t unit)
{
    const long number = strtol(read_line(folder, name).text, NULL, 10);
    return number > 0 && number < INT_MAX ? (uint64_t)number * unit : 0;
}

static bool has_entry(const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

static glob_t folders(const char *sysfs, const char *pattern)
{
    char path[PATH_MAX];
    glob_t found = {0};
    snprintf(path, sizeof path, "%s/class/%s", sysfs, pattern);
    glob(path, 0, NULL, &found);
    return found;
}

static bool keep_fastest(link_reading *best, uint64_t rate, const char *what, const char *name)
{
    if (rate <= best->facts.bandwidth)
        return false;
    best->facts.bandwidth = rate;
    snprintf(best->source, sizeof best->source, "the %s of %.64s", what, name);
    return true;
}

static void read_fabric(link_reading *best, const char *sysfs)
{
    glob_t ports = folders(sysfs, "infiniband/*/ports/*"), slingshot = folders(sysfs, "cxi/*");
    best->facts.has_fabric = slingshot.gl_pathc > 0;
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        const char *const port = ports.gl_pathv[i];
        if (!strstr(read_line(port, "state").text, "ACTIVE"))
            continue;
        best->facts.has_fabric = true;
        keep_fastest(best, read_rate(port, "rate", 1000000000), "rate",
                     port + strlen(sysfs) + strlen("/class/"));
    }
    globfree(&ports);
    globfree(&slingshot);
}

/* Bridges and the links of containers claim 10 Gbit/s, so they count only where there is no
 * adapter. */
static void read_ethernet(link_reading *best, const char *sysfs)
{
    glob_t found = folders(sysfs, "net/*");
    bool has_adapter = false;
    for (int pass = 0; pass < 2 && !has_adapter; pass++)
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *const folder = found.gl_pathv[i], *const name = strrchr(folder, '/') + 1;
            const bool is_adapter = has_entry(folder, "device") || has_entry(folder, "bonding");
            if (is_adapter == pass || strcmp(read_line(folder, "operstate").text, "up\n") != 0)
                continue;
            has_adapter |= is_adapter;
            const uint64_t speed = read_rate(folder, "speed", 1000000), limit = shaped_rate(name);
            const bool is_shaped = limit && (limit < speed || !speed);
            if (keep_fastest(best, is_shaped ? limit : speed, is_shaped ? "rate limit" : "speed",
                             name))
                best->facts.is_shaped = is_shaped;
        }
    globfree(&found);
}

link_reading link_read(const char *sysfs)
{
    link_reading best = {.source = ""};
    read_fabric(&best, sysfs);
    if (!best.facts.has_fabric)
        read_ethernet(&best, sysfs);
    const line boot = read_line("/proc/sys/kernel/random", "boot_id");
    best.facts.machine = (uint32_t)strtoul(boot.text, NULL, 16);
    best.facts.processors = (uint16_t)smaller((size_t)sysconf(_SC_NPROCESSORS_ONLN), UINT16_MAX);
    return best;
}

static link_reading own;

static void read_own(void)
{
    own = link_read("/sys");
}

const link_reading *machine_link(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_own);
    return &own;
}

link_facts link_facts_join(link_facts a, link_facts b)
{
    return (link_facts){a.has_fabric == b.has_fabric ? smaller(a.bandwidth, b.bandwidth) : 0,
                        a.machine == b.machine ? a.machine : 0,
                        (uint16_t)smaller(a.processors, b.processors), a.has_fabric && b.has_fabric,
                        (a.bandwidth < b.bandwidth ? a : b).is_shaped};
}

void placement_learn(placement *where, link_facts all)
{
    where->has_fabric = all.has_fabric;
    where->bandwidth = all.bandwidth;
    where->is_shaped = all.is_shaped;
    where->shared_processors =
        all.machine && where->first[where->nodes] > all.processors ? all.processors : 0;
}
