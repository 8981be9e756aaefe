#include "base/quota.h"

#include "base/environment.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MILLI = 1000 };

/* The number in this word of a file's first line. 0 for "max" and the like, or without the file. */
static long long read_number(const char *folder, const char *file, int word)
{
    char name[PATH_MAX + 32], line[64] = "", *rest = line;
    snprintf(name, sizeof name, "%s/%s", folder, file);
    FILE *const stream = fopen(name, "re");
    const bool has_line = stream && fgets(line, sizeof line, stream);
    if (stream)
        fclose(stream);
    while (word-- > 0)
        strsep(&rest, " ");
    return has_line && rest ? strtoll(rest, NULL, 10) : 0;
}

static void add_group(cpu_quotas *found, const char *folder, bool is_unified)
{
    const long long time = read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (time <= 0 || found->count == MOST_QUOTAS)
        return;
    const long long period =
        read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_period_us", is_unified);
    struct stat facts;
    if (period > 0 && !stat(folder, &facts))
        found->of[found->count++] =
            (cpu_quota){facts.st_dev, facts.st_ino, (uint64_t)(time * MILLI / period)};
}

/* A container may know its group's whole path, but have that group mounted as the top. The way up
 * then finds nothing before the top. */
static void add_ancestry(cpu_quotas *found, const char *root, const char *controllers, char *group)
{
    for (char *end = group + (group[1] ? strlen(group) : 0); end; end = strrchr(group, '/')) {
        char folder[PATH_MAX];
        *end = '\0';
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group);
        add_group(found, folder, !*controllers);
    }
}

/* A line is NUMBER:CONTROLLERS:PATH. That of version 2 names no controllers. */
cpu_quotas quotas_read(const char *root)
{
    cpu_quotas found = {0};
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *const stream = fopen(line, "re");
    while (stream && fgets(line, sizeof line, stream)) {
        char *group = line;
        line[strcspn(line, "\n")] = '\0';
        strsep(&group, ":");
        const char *const controllers = strsep(&group, ":");
        if (group && *group == '/' && text_matches(controllers, "?(?(*,)cpu?(,*))"))
            add_ancestry(&found, root, controllers, group);
    }
    if (stream)
        fclose(stream);
    return found;
}

static bool is_under(const cpu_quotas *process, const cpu_quota *group)
{
    for (size_t i = 0; i < process->count; i++)
        if (process->of[i].device == group->device && process->of[i].inode == group->inode)
            return true;
    return false;
}

bool quotas_are_exceeded(const cpu_quotas *all, size_t processes)
{
    for (size_t p = 0; p < processes; p++)
        for (const cpu_quota *q = all[p].of; q < all[p].of + all[p].count; q++) {
            uint64_t members = 0;
            for (size_t other = 0; other < processes; other++)
                members += is_under(&all[other], q);
            if (members * MILLI > q->millicores)
                return true;
        }
    return false;
}
