/* Finding a provider, and opening and closing its one endpoint. */
#include "exec/offload/devices/ofi/ofi.h"

#include <limits.h>
#include <rdma/fi_cm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#if __has_include(<rdma/fi_cxi_ext.h>)
#include <rdma/fi_cxi_ext.h>
#endif

/* libfabric states no limit. This one keeps communicators that are merely open from taking all. */
enum { COUNTERS = 8192 };
/* A job's counters on a Slingshot card, of which a quarter is left to the host's MPI. */
enum { CXI_COUNTERS = 2047, CXI_HOSTS_COUNTERS = CXI_COUNTERS / 4 };

/* Modes that are left out ask for addresses or keys that a sender could not know in advance. */
static int find_providers(struct fi_info **found)
{
    struct fi_info *const hints = fi_allocinfo();
    if (!hints)
        return -FI_ENOMEM;
    hints->caps = FI_RMA | FI_ATOMIC | FI_WRITE | FI_REMOTE_WRITE | FI_TRIGGER | FI_RMA_EVENT;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_RMA_EVENT;
    const int error = fi_getinfo(FI_VERSION(1, 15), NULL, NULL, 0, hints, found);
    fi_freeinfo(hints);
    return error;
}

static bool succeeded(int error, const char *what, error_text *why)
{
    return !error || set_error(why, "%s: %s", what, fi_strerror(-error));
}

/* The provider has taken off the 8 entries that it keeps, so from fewer the depth is negative. */
static bool find_cxi_depth(const engine *e, size_t *depth, error_text *why)
{
#ifdef FI_CXI_DOM_OPS_6
    struct fi_cxi_dom_ops *cxi;
    if (!succeeded(fi_open_ops(&e->domain->fid, FI_CXI_DOM_OPS_6, 0, (void **)&cxi, NULL),
                   "fi_open_ops", why) ||
        !succeeded(cxi->get_dwq_depth(&e->domain->fid, depth), "get_dwq_depth", why))
        return false;
    *depth = *depth > INT_MAX ? 0 : *depth;
    return true;
#else
    (void)e;
    *depth = 0;
    return set_error(why, "the depth of cxi's queue is unknown to a build without fi_cxi_ext.h");
#endif
}

/* On cxi, the ranks of a node share the card's counters and one queue. They must never fill that,
 * so this comes before any work. */
static bool find_shares(const engine *e, size_t local_ranks, engine_facts *facts, error_text *why)
{
    size_t queue;
    facts->depth = e->info->tx_attr->size;
    facts->counters = COUNTERS;
    if (strcmp(e->info->fabric_attr->prov_name, "cxi") != 0)
        return true;
    if (!find_cxi_depth(e, &queue, why))
        return false;
    facts->depth = smaller(facts->depth, queue / local_ranks);
    facts->counters = larger((CXI_COUNTERS - CXI_HOSTS_COUNTERS) / local_ranks, 1) - 1; /* `zero` */
    return facts->depth >= SMALLEST_DEPTH ||
           set_error(why,
                     "the job may queue %zu operations on the card, too few for %zu ranks; Slurm "
                     "grants more with --network=def_tles=N, for each CPU",
                     queue, local_ranks);
}

static bool open_domain(engine *e, error_text *why)
{
    return succeeded(fi_fabric(e->info->fabric_attr, &e->fabric, NULL), "fi_fabric", why) &&
           succeeded(fi_domain(e->fabric, e->info, &e->domain, NULL), "fi_domain", why);
}

static bool open_endpoint(engine *e, void *alarms, error_text *why)
{
    struct fi_av_attr table = {.type = FI_AV_TABLE};
    struct fi_cq_attr queue = {.format = FI_CQ_FORMAT_CONTEXT, .size = e->info->tx_attr->size};
    const uint64_t failures_only = FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION;
    return succeeded(fi_av_open(e->domain, &table, &e->addresses, NULL), "fi_av_open", why) &&
           succeeded(fi_cq_open(e->domain, &queue, &e->failures, NULL), "fi_cq_open", why) &&
           succeeded(fi_endpoint(e->domain, e->info, &e->endpoint, NULL), "fi_endpoint", why) &&
           succeeded(fi_ep_bind(e->endpoint, &e->addresses->fid, 0), "fi_ep_bind", why) &&
           succeeded(fi_ep_bind(e->endpoint, &e->failures->fid, failures_only), "fi_ep_bind",
                     why) &&
           succeeded(fi_enable(e->endpoint), "fi_enable", why) &&
           succeeded(ofi_register(e, ALARM_KEY, alarms, MOST_CONTEXTS, NULL, &e->alarms),
                     "fi_mr_reg", why) &&
           ((e->zero = engine_make_counter(e)) || set_error(why, "fi_cntr_open failed")) &&
           succeeded(ofi_try_deferred_work(e), "FI_QUEUE_WORK", why);
}

static bool find_facts(const engine *e, engine_facts *facts, error_text *why)
{
    size_t length = sizeof facts->address;
    snprintf(facts->abilities.name, sizeof facts->abilities.name, "%s (address format %u)",
             e->info->fabric_attr->prov_name, e->info->addr_format);
    facts->abilities.largest_message = e->info->ep_attr->max_msg_size;
    ofi_find_atomics(e, &facts->abilities);
    return succeeded(fi_getname(&e->endpoint->fid, &facts->address, &length), "fi_getname", why);
}

static engine *open_provider(const struct fi_info *info, const device_setup *setup, void *alarms,
                             engine_facts *facts, error_text *why)
{
    error_text cause = {"out of memory"};
    engine *const e = calloc(1, sizeof *e);
    *facts = (engine_facts){0};
    if (info->domain_attr->mr_key_size < sizeof(uint32_t))
        set_error(&cause, "its keys have fewer than 32 bits");
    else if (e && (e->info = fi_dupinfo(info)) && open_domain(e, &cause) &&
             find_shares(e, (size_t)setup->local_ranks, facts, &cause) &&
             open_endpoint(e, alarms, &cause) && find_facts(e, facts, &cause))
        return e;
    if (e) {
        engine_stop(e, e->zero != NULL); /* the trial of the queue may not have ended */
        engine_close(e);
    }
    set_error(why, "libfabric's %s provider on %s: %s", info->fabric_attr->prov_name,
              info->domain_attr->name, cause.text);
    return NULL;
}

/* Some providers have triggers but no deferred work queue. A worse provider is no stand-in for the
 * best, as sockets would be for cxi, so only the best is tried. */
engine *engine_open(const device_setup *setup, void *alarms, engine_facts *facts, error_text *why)
{
    struct fi_info *providers;
    const int error = find_providers(&providers);
    if (error) {
        set_error(why, "no libfabric provider has triggered writes and atomics: %s",
                  fi_strerror(-error));
        return NULL;
    }
    engine *const e = open_provider(providers, setup, alarms, facts, why);
    fi_freeinfo(providers);
    return e;
}

/* In a table, an address's number is its place. */
size_t engine_connect(engine *e, const engine_address *all, int processes, error_text *why)
{
    for (int process = 0; process < processes; process++)
        if (fi_av_insert(e->addresses, &all[process], 1, NULL, 0, NULL) != 1)
            return set_error(why, "libfabric does not take the address of rank %d", process);
    e->processes = (uint64_t)processes;
    const size_t contexts = (UINT32_MAX - FIRST_WINDOW_KEY) / KEYS_PER_SENDER / e->processes;
    return contexts ? contexts : set_error(why, "32-bit keys are too few for %d ranks", processes);
}

#define CLOSE(object) (void)((object) && fi_close(&(object)->fid))

/* A flush sleeps for a second on cxi. sockets has none, and needs none. */
void engine_stop(engine *e, bool abandons)
{
    if (abandons)
        (void)fi_control(&e->domain->fid, FI_FLUSH_WORK, NULL);
    CLOSE(e->alarms);
    CLOSE(e->endpoint);
}

void engine_close(engine *e)
{
    if (e->zero)
        engine_free_counter(e->zero);
    CLOSE(e->failures);
    CLOSE(e->addresses);
    CLOSE(e->domain);
    CLOSE(e->fabric);
    fi_freeinfo(e->info);
    free(e);
}
