#include "mpi/comm/communicators.h"

#include "mpi/comm/recycling.h"
#include "mpi/host/errors.h"
#include "mpi/host/job.h"

#include <stdlib.h>

static int keyval = MPI_KEYVAL_INVALID;
static context *world;

/* An attribute costs a tenth of making a communicator. One that Tutti has seen being made will be
 * seen being freed, so it is listed here instead. */
enum { LISTED_BITS = 10 };
typedef struct listing {
    MPI_Comm comm;
    context *context;
    SLIST_ENTRY(listing) link;
} listing;
static SLIST_HEAD(bucket, listing) listed[1 << LISTED_BITS];

static struct bucket *bucket_of(MPI_Comm comm)
{
    return &listed[hash_bits((uintptr_t)comm, LISTED_BITS)];
}

static void enlist(listing *l)
{
    pending_lock();
    SLIST_INSERT_HEAD(bucket_of(l->comm), l, link);
    pending_unlock();
}

static listing *find_listing(MPI_Comm comm, bool removes)
{
    pending_lock();
    listing *l = SLIST_FIRST(bucket_of(comm));
    while (l && l->comm != comm)
        l = SLIST_NEXT(l, link);
    if (l && removes)
        SLIST_REMOVE(bucket_of(comm), l, listing, link);
    pending_unlock();
    return l;
}

/* Looking up either costs a quarter of a short collective, so each thread remembers a few.
 * Handles are reused, so all that is remembered lapses when any communicator is freed. */
enum { REMEMBERED_BITS = 7 };
static atomic_ullong frees = 1;
static _Thread_local struct {
    MPI_Comm comm;
    context *context;
    unsigned long long frees;
} remembered[1 << REMEMBERED_BITS];

/* The program's delete callbacks may call collectives on a communicator that is being freed. By
 * then its attributes cannot be trusted, so its context is kept here. Such frees may nest. */
typedef struct departure {
    MPI_Comm comm;
    context *context; /* or NULL */
    struct departure *outer;
} departure;
static _Thread_local departure *departing;

static departure *departure_of(MPI_Comm comm)
{
    departure *d = departing;
    while (d && d->comm != comm)
        d = d->outer;
    return d;
}

static int detach(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key, (void)extra;
    context *const x = value;
    atomic_fetch_add(&frees, 1);
    if (world) { /* or else it was closed with the job */
        if (!departure_of(comm))
            x->comm = MPI_COMM_NULL;
        context_release(x);
    }
    return MPI_SUCCESS;
}

void communicators_add_world(void)
{
    world = context_open(MPI_COMM_WORLD, NULL);
}

bool communicators_start(void)
{
    if (!job.by_session)
        communicators_add_world();
    return PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, detach, &keyval, NULL) == MPI_SUCCESS &&
           (job.by_session || context_attach(MPI_COMM_SELF));
}

void communicators_stop(void)
{
    world = NULL;
    recycling_stop();
    for (struct bucket *b = listed; b < listed + LENGTH(listed); b++)
        while (!SLIST_EMPTY(b))
            free(find_listing(SLIST_FIRST(b)->comm, true));
    contexts_close_all();
    PMPI_Comm_free_keyval(&keyval);
}

__attribute__((noinline)) static context *look_up(MPI_Comm comm)
{
    if (comm == MPI_COMM_NULL || !comm)
        return NULL;
    const size_t i = hash_bits((uintptr_t)comm, REMEMBERED_BITS);
    const unsigned long long now = atomic_load_explicit(&frees, memory_order_acquire);
    if (remembered[i].comm == comm && remembered[i].frees == now)
        return remembered[i].context;
    const departure *const d = departure_of(comm);
    if (d)
        return d->context;
    const listing *const l = find_listing(comm, false);
    context *x = l ? l->context : NULL;
    int found = l != NULL;
    if (!l)
        PMPI_Comm_get_attr(comm, keyval, (void *)&x, &found);
    if (!found)
        return NULL;
    remembered[i].comm = comm;
    remembered[i].frees = now;
    return remembered[i].context = x;
}

context *context_of(MPI_Comm comm)
{
    return comm == MPI_COMM_WORLD ? world : look_up(comm);
}

context *context_attach(MPI_Comm comm)
{
    context *const x = context_open(comm, NULL);
    departure *const d = departure_of(comm);
    if (d)
        d->context = x;
    else if (PMPI_Comm_set_attr(comm, keyval, x) != MPI_SUCCESS)
        abort_job("the host MPI could not set an attribute");
    return x;
}

/* The program's copy callbacks may have called a collective on it already. */
void communicator_made(MPI_Comm comm, MPI_Comm parent)
{
    context *const whole = context_of(parent);
    const bool is_bare = comm != MPI_COMM_NULL && !context_of(comm);
    reserves *const parents = whole && !whole->blank.remote_ranks ? &whole->reserves : NULL;
    if (parents)
        parents->children++;
    context *const kept = whole ? recycling_find(whole, is_bare ? comm : MPI_COMM_NULL) : NULL;
    if (!is_bare)
        return;
    listing *const l = job_allocate(1, sizeof *l);
    *l = (listing){comm, .context = kept ? kept : context_open(comm, parents)};
    enlist(l);
}

int communicator_free(MPI_Comm *comm, int (*host_free)(MPI_Comm *))
{
    if (job.declined || !comm)
        return host_free(comm);
    departure d = {*comm, context_of(*comm), departing};
    listing *const l = find_listing(*comm, true);
    MPI_Group group = l ? recycling_prepare(l->context) : MPI_GROUP_NULL;
    if (l)
        atomic_fetch_add(&frees, 1);
    else if (d.context)
        context_retain(d.context);
    departing = &d;
    const int code = host_free(comm);
    departing = d.outer;
    if (l && code != MPI_SUCCESS) {
        if (group != MPI_GROUP_NULL)
            PMPI_Group_free(&group);
        enlist(l);
        return code;
    }
    free(l);
    if (d.context && code == MPI_SUCCESS)
        d.context->comm = MPI_COMM_NULL;
    if (group != MPI_GROUP_NULL)
        recycling_keep(d.context, group);
    else
        context_release(d.context);
    return code;
}
