#include "verify/shm/ranks.h"

#include "algorithms/shm/machine.h"
#include "core/edge_blocks.h"
#include "exec/shm/eager_halo.h"
#include "exec/shm/nonblocking.h"
#include "select/shm.h"
#include "verify/shm/data.h"

#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_BYTES = 128 << 10, MOST_CALLS = 24, SHARE_BYTES = 8 << 20, FRUITLESS_ROUNDS = 3 };
enum { LOOKS_IN_A_TURN = 1 << 10 };

typedef struct {
    ucontext_t context;
    node node;
    team *team;
    pool_ref address;
    int number; /* of its call */
    enum { READY, IDLE, GONE } state;
    char stack[STACK_BYTES];
} member;

/* The observer has no argument for it. */
static struct {
    const shm_trial *trial;
    int ranks, running;
    member *members;
    ucontext_t scheduler;
    shm_data data;
    live_messages messages;
    int begun[MOST_CALLS]; /* by so many ranks */
    unsigned looks;        /* at flags, since anything has moved */
    bool has_moved, has_failed;
    error_text cause;
} job;

static int next_rank(void)
{
    int next = NOBODY;
    for (int rank = 0; rank < job.ranks; rank++)
        if (job.members[rank].state == READY &&
            (next == NOBODY || job.trial->turns[rank] < job.trial->turns[next]))
            next = rank;
    return next;
}

static void yield(void)
{
    swapcontext(&job.members[job.running].context, &job.scheduler);
}

/* A rank that fails gets no further turn. */
static void require(bool holds)
{
    if ((job.has_failed = !holds))
        yield();
}

static bool idle(void *unused)
{
    (void)unused;
    job.members[job.running].state = IDLE;
    yield();
    return true;
}

static void poll_nothing(void) {}

/* In a large team, those that wait for something else sleep on until all are idle. */
static void wake(int sender)
{
    for (member *m = job.members; m < job.members + job.ranks; m++) {
        const channel *const c =
            job.trial->form == RUN_NONBLOCKING ? &m->team->nonblocking : &m->team->blocking;
        if (m->state == IDLE && (sender == NOBODY || c->awaited == sender || job.ranks <= FAN_IN))
            m->state = READY;
    }
}

static void observe(const shm_event *e)
{
    live_message *subject;
    require(live_messages_follow(&job.messages, job.running, e, &subject, &job.cause));
    job.trial->watch(job.running, e, subject);
    /* A sender spins on an offer that has been accepted, which its receiver needs a turn to end. */
    if (e->kind == SHM_ACQUIRE && ++job.looks % LOOKS_IN_A_TURN == 0)
        idle(NULL);
    if (e->kind == SHM_EXPECT || e->kind == SHM_READ || e->kind == SHM_ACQUIRE ||
        e->kind == SHM_CLAIM || (e->kind == SHM_COPY && !subject))
        return;
    job.looks = 0;
    job.has_moved = true;
    if (e->kind == SHM_PUBLISH || (e->kind != SHM_COPY && job.ranks <= FAN_IN))
        wake(job.running);
    if (next_rank() != job.running)
        yield();
}

static call begin_call(int number)
{
    job.begun[job.members[job.running].number = number]++;
    job.has_moved = true;
    return shm_data_fill(&job.data, job.running, number);
}

static void end_call(int number, status outcome)
{
    job.members[job.running].number = number;
    job.has_moved = true;
    require(outcome == STATUS_DONE || set_error(&job.cause, "the call fails"));
    require(job.data.scenario->collective != BARRIER || job.begun[number] == job.ranks ||
            set_error(&job.cause, "it leaves before all ranks have come"));
    require(!job.trial->checks_data || shm_data_check(&job.data, job.running, number, &job.cause));
}

/* About half of the calls, and other ones on each rank. */
static bool may_go_eager(const team *t, int number)
{
    return job.trial->form != RUN_BLOCKING && (number + number / 2 * t->rank) % 2 == 0 &&
           is_flat(job.trial->how);
}

static bool goes_eager(eager_call *e, team *t, const call *c, int number)
{
    return may_go_eager(t, number) && eager_call_from(e, t, c) &&
           (c->problem.bytes || c->problem.collective == BARRIER ||
            only_pairs_know_sizes(c->problem.collective));
}

/* Equal blocks have two eager forms, which take turns. */
static status run_blocking(team *t, const call *c, int number)
{
    eager_call e;
    eager_halo h;
    if (may_go_eager(t, number) && eager_halo_from(&h, c))
        return eager_halo_run(t, &c->problem, &h);
    if (!goes_eager(&e, t, c, number))
        return shm_run(t, c, job.trial->how);
    if (traits_of(c->problem.collective)->uneven || number % 4 >= 2)
        return eager_call_run(t, &e);
    e.packed.in = c->problem.collective == BCAST ? e.packed.out : e.packed.in;
    return eager_run(t, &e.packed);
}

/* All are started, and then awaited from the last, which may thus overtake the others. */
static void run_nonblocking(team *t)
{
    nonblocking_queue all = {0};
    union any_transfer {
        transfer transfer;
        eager_transfer eager;
        halo_transfer halo;
    } transfers[MOST_CALLS];
    call calls[MOST_CALLS];
    bool has_ended[MOST_CALLS] = {false};
    for (int started = 0, last = job.trial->calls - 1; last >= 0;) {
        if (started < job.trial->calls) {
            calls[started] = begin_call(started);
            union any_transfer *const next = &transfers[started];
            next->halo.edges = calls[started].problem;
            if (may_go_eager(t, started) && eager_halo_from(&next->halo.blocks, &calls[started]))
                eager_halo_begin(&next->halo, t);
            else if (goes_eager(&next->eager.call, t, &calls[started], started))
                eager_begin(&next->eager, t);
            else
                shm_begin(&next->transfer, t, &calls[started], job.trial->how, NONBLOCKING);
            nonblocking_add(&all, &next->transfer);
        }
        started += started < job.trial->calls;
        transfer *const x =
            nonblocking_advance(&all, true, started > last ? &transfers[last].transfer : NULL);
        if (x) {
            const ptrdiff_t number = (union any_transfer *)x - transfers;
            has_ended[number] = true;
            end_call((int)number, transfer_conclude(x));
        } else if (started == job.trial->calls) {
            idle(NULL);
        }
        while (last >= 0 && has_ended[last])
            last--;
    }
}

static void rank_main(void)
{
    member *const me = &job.members[job.running];
    if (job.trial->form == RUN_NONBLOCKING)
        run_nonblocking(me->team);
    for (int number = 0; job.trial->form != RUN_NONBLOCKING && number < job.trial->calls;
         number++) {
        const call c = begin_call(number);
        end_call(number, run_blocking(me->team, &c, number));
    }
    me->state = GONE;
}

static bool schedule(error_text *why)
{
    for (int fruitless = 0; fruitless < FRUITLESS_ROUNDS; wake(NOBODY)) {
        job.has_moved = false;
        while (!job.has_failed && (job.running = next_rank()) != NOBODY)
            swapcontext(&job.scheduler, &job.members[job.running].context);
        if (job.has_failed)
            break;
        fruitless = job.has_moved ? 0 : fruitless + 1;
    }
    for (int rank = 0; !job.has_failed && rank < job.ranks; rank++)
        if (job.members[job.running = rank].state != GONE)
            job.has_failed = !set_error(&job.cause, "deadlock");
    if (job.has_failed)
        return set_error(why, "rank %d, call %d: %s", job.running, job.members[job.running].number,
                         job.cause.text);
    return !job.trial->checks_data || shm_data_is_all_poison(&job.data) ||
           set_error(why, "a rank wrote outside the buffers, or after their call had ended");
}

static void make_coroutine(member *m)
{
    getcontext(&m->context);
    m->context.uc_stack = (stack_t){.ss_sp = m->stack, .ss_size = sizeof m->stack};
    m->context.uc_link = &job.scheduler;
    makecontext(&m->context, rank_main, 0);
}

static bool form_team(pool *shared, local_rank *locals, int *everyone)
{
    for (int rank = 0; rank < job.ranks; rank++) {
        const unsigned socket = (unsigned)socket_of((size_t)rank, (size_t)job.ranks);
        locals[rank] = (local_rank){
            getpid(), {{socket, socket, (unsigned)rank / CACHE_CORES, (unsigned)rank}}};
        everyone[rank] = rank;
    }
    for (int rank = 0; rank < job.ranks; rank++) {
        member *const m = &job.members[rank];
        m->node = (node){shared,
                         locals,
                         true,
                         .poll = poll_nothing,
                         .always_progresses = job.trial->always_progresses,
                         .string_copy = CRAWLS};
        if (!node_open(&m->node) ||
            !(m->team = team_create(&m->node, everyone, job.ranks, rank, 0, &m->address)))
            return false;
        make_coroutine(m);
    }
    for (int rank = 0; rank < job.ranks; rank++)
        for (int other = 0; other < job.ranks; other++)
            team_connect(job.members[rank].team, other, job.members[other].address);
    return true;
}

static void disband(void)
{
    for (int rank = 0; job.members && rank < job.ranks && job.members[rank].team; rank++)
        team_destroy(job.members[rank].team);
    for (int rank = 0; job.members && rank < job.ranks && job.members[rank].node.pool; rank++)
        node_close(&job.members[rank].node);
    free(job.members);
    live_messages_close(&job.messages);
    shm_data_free(&job.data);
}

bool shm_trial_run(const shm_trial *t, error_text *why)
{
    static local_rank locals[LARGEST_TEAM];
    static int everyone[LARGEST_TEAM];
    static const wait_callback waiting = {.run = idle};
    const size_t ranks = (size_t)t->scenario->ranks;
    pool *const shared = pool_create(1, ranks * SHARE_BYTES, &(pool_ticket){0});
    memset(&job, 0, sizeof job);
    job.trial = t;
    job.ranks = t->scenario->ranks;
    bool right =
        (shared && (job.members = calloc(ranks, sizeof(member))) &&
         live_messages_open(&job.messages, job.ranks) &&
         shm_data_make(&job.data, t->scenario, t->calls) && form_team(shared, locals, everyone)) ||
        set_error(why, "out of memory, or of System V shared memory");
    shm_observer = observe;
    node_set_wait_callback(&waiting);
    right = right && schedule(why);
    node_set_wait_callback(NULL);
    shm_observer = NULL;
    disband();
    if (shared)
        pool_close(shared);
    return right;
}
