#include "job.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

enum { PATIENCE_SECONDS = 40 };

typedef struct job {
    void (*body)(member *);
    pthread_barrier_t barrier;
    atomic_int failures;
    device_address device_addresses[MOST_RANKS];
    group_address group_addresses[MOST_RANKS];
} job;

void job_fail(const member *m, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (atomic_fetch_add(&m->job->failures, 1) < 10)
        log_line("rank %d of %d: %s", m->rank, m->ranks, text);
}

static void require(const member *m, bool holds, const char *otherwise)
{
    if (!holds) {
        log_line("rank %d of %d: %s", m->rank, m->ranks, otherwise);
        abort();
    }
}

void job_barrier(const member *m)
{
    pthread_barrier_wait(&m->job->barrier);
}

offload_queue *job_queue(const member *m)
{
    offload_queue *const q =
        offload_queue_join(m->device, m->rank, m->ranks, &m->job->group_addresses[m->rank]);
    require(m, q, "cannot join");
    job_barrier(m);
    offload_queue_connect(q, m->job->group_addresses);
    job_barrier(m);
    return q;
}

static _Thread_local const device_functions *willing;
static _Thread_local uint64_t mood;
static _Thread_local bool awaits_progress;

static status post_reluctantly(device_group *g, const device_operation *op)
{
    awaits_progress = true;
    return draw(&mood) % 8 ? willing->post(g, op) : STATUS_PENDING;
}

static bool note_progress(device_group *g)
{
    awaits_progress = false;
    return willing->progress(g);
}

static status expose_reluctantly(device_group *g, const exposure *x, window **w)
{
    return draw(&mood) % 8 ? willing->expose(g, x, w) : STATUS_PENDING;
}

static status make_counter_reluctantly(device_group *g, counter **c)
{
    return draw(&mood) % 8 ? willing->make_counter(g, c) : STATUS_PENDING;
}

static void hobble(const member *m, device_functions *reluctant)
{
    device_limits *const limits = &m->device->limits;
    if (m->setting->triggers)
        limits->triggers = smaller(limits->triggers, m->setting->triggers);
    if (!m->setting->like_a_card)
        return;
    limits->seeds = false;
    limits->largest_atomic = smaller(limits->largest_atomic, 512);
    limits->largest_message = smaller(limits->largest_message, 4096);
    if (limits->smallest_attached != SIZE_MAX)
        limits->smallest_attached = 0;
    mood = m->rank;
    willing = m->device->functions;
    *reluctant = *willing;
    reluctant->post = post_reluctantly;
    reluctant->progress = note_progress;
    reluctant->expose = expose_reluctantly;
    reluctant->make_counter = make_counter_reluctantly;
    m->device->functions = reluctant;
}

static void *live(void *argument)
{
    member *const m = argument;
    const device_functions *const f = m->setting->functions;
    const device_setup setup = {m->pool, m->rank, m->ranks};
    error_text why = {""};
    m->device = f->open(&setup, &m->job->device_addresses[m->rank], &why);
    require(m, m->device, why.text);
    job_barrier(m);
    require(m, f->connect(m->device, m->job->device_addresses, m->ranks, &why), why.text);
    device_functions reluctant;
    hobble(m, &reluctant);
    m->queue = job_queue(m);
    m->job->body(m);
    offload_queue_leave(m->queue);
    if (m->device->triggers_reserved && !m->has_failed_queues)
        job_fail(m, "triggers are still reserved");
    job_barrier(m);
    f->close(m->device);
    return NULL;
}

static void run_threads(job *j, const test_device *s, int ranks)
{
    member members[MOST_RANKS] = {0};
    pthread_t threads[MOST_RANKS];
    const size_t share = s->share ? s->share : POOL_SHARE;
    pool_ticket ticket;
    pool *const first = s->shares_pool ? pool_create(1, ranks * share, &ticket)
                                       : pool_create(ranks, share, &ticket);
    for (int r = 0; r < ranks; r++) {
        pool *const p = r && !s->shares_pool ? pool_join(&ticket, r) : first;
        assert_non_null(p);
        members[r] = (member){j, r, ranks, s, p, .seed = ranks};
    }
    for (int r = 0; r < ranks; r++)
        assert_int_equal(pthread_create(&threads[r], NULL, live, &members[r]), 0);
    for (int r = 0; r < ranks; r++)
        pthread_join(threads[r], NULL);
    for (int r = 0; r < (s->shares_pool ? 1 : ranks); r++)
        pool_close(members[r].pool);
}

static _Noreturn void live_as_process(member m)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number <= SIGSYS; number++)
        signal(number, SIG_DFL); /* cmocka would go on to the next test */
    live(&m);
    const char *const amiss = m.setting->audit ? m.setting->audit() : NULL;
    if (amiss)
        job_fail(&m, "%s", amiss);
    _exit(EXIT_SUCCESS);
}

/* A rank that dies would leave the others at a barrier. */
static void run_processes(job *j, const test_device *s, int ranks)
{
    pid_t living[MOST_RANKS];
    fflush(NULL);
    for (int r = 0; r < ranks; r++) {
        if (!(living[r] = fork()))
            live_as_process((member){j, r, ranks, s, .seed = ranks});
        assert_true(living[r] > 0);
    }
    int how;
    for (pid_t ended; (ended = wait(&how)) > 0;) {
        if (how && !j->failures++)
            log_line("a rank has died with status %#x", how);
        for (int r = 0; r < ranks; r++)
            if (living[r] == ended)
                living[r] = 0;
            else if (how && living[r])
                kill(living[r], SIGKILL);
    }
}

void job_run(const test_device *s, int ranks, void (*body)(member *))
{
    job *const j = mmap(NULL, sizeof *j, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(j, MAP_FAILED);
    j->body = body;
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&j->barrier, &shared, ranks);
    (s->forks ? run_processes : run_threads)(j, s, ranks);
    const int failures = j->failures;
    if (!failures) /* otherwise a dead rank may still be in it */
        pthread_barrier_destroy(&j->barrier);
    munmap(j, sizeof *j);
    assert_int_equal(failures, 0);
}

exercise exercise_start(const member *m, offload_queue *q, trial t, method how)
{
    exercise e = {t, how, part_create(&t, m->rank), NULL};
    const char *const obstacle = offload_obstacle(m->device, &e.part->call, &how);
    require(m, !obstacle, obstacle);
    e.offload = offload_create(q, &e.part->call, &how);
    require(m, e.offload, "out of memory");
    offload_start(e.offload);
    require(m, !awaits_progress, "no progress has followed the last post");
    return e;
}

static void fail_exercise(const member *m, const exercise *e, const char *how)
{
    job_fail(m, "%s %s, root %d, %zu bytes, in place %d: %s", collective_name(e->trial.collective),
             method_format(&e->method).text, e->trial.root, e->trial.bytes, e->trial.in_place, how);
}

status exercise_wait(const member *m, const exercise *e)
{
    const time_t deadline = time(NULL) + PATIENCE_SECONDS;
    status s;
    while ((s = offload_advance(e->offload)) == STATUS_PENDING) {
        sched_yield();
        if (time(NULL) > deadline) {
            fail_exercise(m, e, "hangs");
            abort();
        }
    }
    return s;
}

uint64_t exercise_finish(const member *m, exercise *e)
{
    if (exercise_wait(m, e) != STATUS_DONE)
        fail_exercise(m, e, "failed");
    else if (e->trial.reduction != SUM_OF_DOUBLES && !part_is_right(e->part))
        fail_exercise(m, e, "wrong result");
    const uint64_t digest = part_digest(e->part);
    offload_destroy(e->offload);
    part_free(e->part);
    return digest;
}

void exercise_expect_failure(const member *m, exercise *e, status expected)
{
    if (exercise_wait(m, e) != expected)
        fail_exercise(m, e, "did not end with the expected failure");
    job_barrier(m); /* nothing is under way any more */
    offload_destroy(e->offload);
    part_free(e->part);
}

method method_named(collective which, const char *text)
{
    method how;
    error_text why;
    if (!method_parse(which, text, &how, &why)) {
        log_line("%s", why.text);
        abort();
    }
    return how;
}
