/* The ofi device on the sockets provider: as that is, and held to the rules of fi_cxi(7). */
#include "network.h"
#include "strict.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { DEPTH = 16, FIRST_STANDARD_KEY = 100, MOST_OBJECTS = 4096 };

static bool is_strict;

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
        complain("cxi requires that %s", which);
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
        (*found)->tx_attr->size = DEPTH;
    }
    return error;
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
    object_of(&(adds ? w->op.cntr->cntr : w->completion_cntr)->fid)->work++;
    uint64_t queued = 0;
    for (const object *o = objects; o < objects + object_count; o++)
        queued += o->work ? o->work - fi_cntr_read((struct fid_cntr *)o->fid) : 0;
    rule(queued <= DEPTH, "its queue never overflows");
}

int strict_control(struct fid *fid, int command, void *argument)
{
    if (is_strict && command == FI_QUEUE_WORK)
        check_work(argument);
    return fi_control(fid, command, argument);
}

static void keeps_to_the_manual_of_cxi(void **state)
{
    is_strict = true;
    job_run(&network_setting, 4, each_algorithm_and_root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_to_the_manual_of_cxi)};
    const int failures = run_network_tests("ofi");
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
