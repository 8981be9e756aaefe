/* The ofi device on the sockets provider: as that is, and passing for cxi. */
#include "exec/offload/devices/network/group.h"
#include "network.h"
#include "strict.h"

#include <rdma/fi_cxi_ext.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { FIRST_STANDARD_KEY = 100, MOST_OBJECTS = 4096 };
/* The provider's own entries in the queue, and a job's counters on a card. */
enum { PROVIDERS_ENTRIES = 8, CARDS_COUNTERS = 2047 };

static bool is_strict;
static int entries, local_ranks; /* Slurm grants a job one entry for each of its CPUs on the node */
static int counters, flushes;

/* A region, or a counter that has had work. */
typedef struct {
    struct fid *fid;
    bool has_endpoint, enabled;
    uint64_t work;
} object;

static object objects[MOST_OBJECTS];
static size_t object_count;

static void rule(bool kept, const char *which)
{
    if (is_strict && !kept) {
        log_line("cxi requires that %s", which);
        abort();
    }
}

static object *object_of(struct fid *fid)
{
    object *o = objects;
    while (o < objects + object_count && o->fid != fid)
        o++;
    if (o == objects + object_count) {
        rule(++object_count < MOST_OBJECTS, "objects are few");
        *o = (object){fid};
    }
    return o;
}

int strict_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                   const struct fi_info *hints, struct fi_info **found)
{
    const int modes = FI_MR_ENDPOINT | FI_MR_ALLOCATED;
    rule((hints->domain_attr->mr_mode & modes) == modes, "regions are bound and allocated");
    const int error = fi_getinfo(version, node, service, flags, hints, found);
    if (is_strict && !error) {
        (*found)->domain_attr->mr_mode = modes;
        free((*found)->fabric_attr->prov_name);
        (*found)->fabric_attr->prov_name = strdup("cxi");
    }
    return error;
}

int strict_fabric(struct fi_fabric_attr *attr, struct fid_fabric **made, void *context)
{
    struct fi_fabric_attr real = *attr;
    real.prov_name = is_strict ? (char[]){"sockets"} : attr->prov_name;
    return fi_fabric(&real, made, context);
}

static int get_dwq_depth(struct fid *domain, size_t *depth)
{
    *depth = (size_t)(entries - PROVIDERS_ENTRIES);
    return 0;
}

int strict_open_ops(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context)
{
    static struct fi_cxi_dom_ops cxi = {get_dwq_depth};
    *ops = &cxi;
    return is_strict && fid->fclass == FI_CLASS_DOMAIN ? 0 : -FI_ENOSYS;
}

int strict_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **made,
                     void *context)
{
    rule(++counters * local_ranks <= CARDS_COUNTERS, "ranks share the card's counters");
    return fi_cntr_open(domain, attr, made, context);
}

int strict_atomicvalid(struct fid_ep *ep, enum fi_datatype type, enum fi_op op, size_t *count)
{
    const int error = fi_atomicvalid(ep, type, op, count);
    *count = is_strict ? 1 : *count;
    return error;
}

int strict_mr_reg(struct fid_domain *domain, const void *start, size_t bytes, uint64_t access,
                  uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **made,
                  void *context)
{
    rule(key >= FIRST_STANDARD_KEY && key <= UINT32_MAX, "keys have 32 bits");
    return fi_mr_reg(domain, start, bytes, access, offset, key, flags, made, context);
}

int strict_mr_bind(struct fid_mr *mr, struct fid *to, uint64_t flags)
{
    if (!is_strict)
        return fi_mr_bind(mr, to, flags);
    object *const o = object_of(&mr->fid);
    rule(!o->enabled, "a region is bound before it is enabled");
    o->has_endpoint |= to->fclass == FI_CLASS_EP;
    return to->fclass == FI_CLASS_EP ? 0 : fi_mr_bind(mr, to, flags);
}

int strict_mr_enable(struct fid_mr *mr)
{
    if (!is_strict)
        return fi_mr_enable(mr);
    rule(object_of(&mr->fid)->has_endpoint, "a region is bound to an endpoint");
    object_of(&mr->fid)->enabled = true;
    return 0;
}

int strict_close(struct fid *fid)
{
    counters -= fid->fclass == FI_CLASS_CNTR;
    if (is_strict) {
        object *const o = object_of(fid);
        rule(fid->fclass != FI_CLASS_MR || o->enabled, "a region is enabled");
        *o = objects[--object_count];
    }
    for (size_t i = 0; fid->fclass == FI_CLASS_EP && i < object_count; i++)
        rule(!objects[i].has_endpoint, "regions are closed before their endpoint");
    return fi_close(fid);
}

static void check_work(const struct fi_deferred_work *w)
{
    const bool adds = w->op_type == FI_OP_CNTR_ADD;
    rule(w->triggering_cntr && adds == !w->completion_cntr, "work has the right counters");
    rule(w->op_type != FI_OP_ATOMIC || w->op.atomic->msg.msg_iov->count == 1,
         "an atomic has one element");
    /* A counter may have counted a window's arrivals since its last work. */
    struct fid_cntr *const done = adds ? w->op.cntr->cntr : w->completion_cntr;
    object *const mine = object_of(&done->fid);
    mine->work = larger(mine->work, fi_cntr_read(done)) + 1;
    uint64_t queued = 0;
    for (const object *o = objects; o < objects + object_count; o++)
        queued += o->work ? o->work - smaller(o->work, fi_cntr_read((struct fid_cntr *)o->fid)) : 0;
    rule((int)queued * local_ranks <= entries - PROVIDERS_ENTRIES, "its queue never overflows");
}

int strict_control(struct fid *fid, int command, void *argument)
{
    if (is_strict && command == FI_QUEUE_WORK)
        check_work(argument);
    flushes += command == FI_FLUSH_WORK;
    return fi_control(fid, command, argument);
}

static void run_on_cxi(int ranks, int granted, void (*body)(member *), const char *(*audit)(void))
{
    is_strict = true;
    local_ranks = ranks;
    entries = granted;
    test_device s = network_setting;
    s.audit = audit;
    job_run(&s, ranks, body);
}

static const char *has_not_flushed(void)
{
    return flushes ? "a flush has cost a second" : network_setting.audit();
}

static const char *has_flushed(void)
{
    return flushes == 1 ? network_setting.audit() : "work was left in the queue";
}

/* Four ranks of four CPUs have the least depth that will do. */
static void keeps_to_the_limits_of_cxi(void **state)
{
    run_on_cxi(4, 4 * 4, each_algorithm_and_root, has_not_flushed);
    run_on_cxi(4, 4 * 18, each_algorithm_and_root, has_not_flushed);
}

static void takes_its_share(member *m)
{
    if (((network *)m->device)->facts.depth != 14)
        job_fail(m, "the depth is not a quarter of 64 - 8");
    /* Of 383 counters, the job's queue has 25. */
    offload_queue *queues[14];
    for (size_t i = 0; i < LENGTH(queues); i++)
        queues[i] = job_queue(m);
    if (offload_queue_join(m->device, m->rank, m->ranks, &(group_address){0}))
        job_fail(m, "a queue has joined beyond the rank's share");
    each_algorithm_and_root(m);
    for (size_t i = 0; i < LENGTH(queues); i++)
        offload_queue_leave(queues[i]);
}

static void ranks_share_a_card(void **state)
{
    run_on_cxi(4, 64, takes_its_share, has_not_flushed);
}

static void abandons_a_trigger(member *m)
{
    device_group *const g = tutti_device.join(m->device, 0, 1, &(group_address){0});
    counter *never, *done;
    tutti_device.make_counter(g, &never);
    tutti_device.make_counter(g, &done);
    tutti_device.post(g, &(device_operation){ACTION_ADD, never, 1, .done = done});
    (tutti_device.fail)(g);
    tutti_device.leave(g);
}

static void flushes_what_a_failure_left(void **state)
{
    run_on_cxi(1, 64, abandons_a_trigger, has_flushed);
}

static void too_small_a_queue_is_refused_with_the_cure(void **state)
{
    static const struct {
        int ranks, entries;
        const char *saying;
    } jobs[] = {{64, 64, "may queue 56 operations"},
                {4, 15, "may queue 7 operations"},
                {2, 2, "may queue 0 operations"}};
    is_strict = true;
    for (size_t i = 0; i < LENGTH(jobs); i++) {
        error_text why;
        entries = jobs[i].entries;
        local_ranks = jobs[i].ranks;
        assert_null(tutti_device.open(&(device_setup){.local_ranks = local_ranks},
                                      &(device_address){0}, &why));
        assert_non_null(strstr(why.text, jobs[i].saying));
        assert_non_null(strstr(why.text, "--network=def_tles="));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_to_the_limits_of_cxi),
        cmocka_unit_test(ranks_share_a_card),
        cmocka_unit_test(flushes_what_a_failure_left),
        cmocka_unit_test(too_small_a_queue_is_refused_with_the_cure),
    };
    const int failures = run_network_tests("ofi");
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
