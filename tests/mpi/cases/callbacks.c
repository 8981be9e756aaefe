/* The program's code that MPI calls, and the threads that call MPI. All need --threads. */
#include "cases/calls.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_t in_thread(void *(*function)(void *), void *argument, size_t stack_bytes)
{
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(has_threads, "this case needs the option --threads");
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, larger(stack_bytes, PTHREAD_STACK_MIN));
    pthread_attr_setguardsize(&attributes, MiB); /* so that a large frame cannot leap over it */
    if (pthread_create(&thread, &attributes, function, argument))
        fail("cannot start a thread");
    pthread_attr_destroy(&attributes);
    return thread;
}

static void *complete_in_thread(void *c)
{
    complete_call(c);
    return NULL;
}

/* User-level threads have stacks of 32 KiB. */
static size_t least_stack(const test_call *c)
{
    (void)c;
#if defined(__SANITIZE_ADDRESS__) /* it pads every frame */
    return MiB;
#elif defined(OPEN_MPI)
    return 32 * KiB;
#else /* MPICH itself needs more, to send a message or to pack a derived type */
    return on_one_node() && !c->function ? 32 * KiB : MiB;
#endif
}

static void small_stack(void)
{
    static const int ns[] = {2, 1500, 40000};
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (collective which = 0; which < GLOBAL_COLLECTIVES; which++)
        for (int k = 0; k < COUNT(ns); k++)
            for (int way = 0; way < (REDUCING >> which & 1 ? 3 : 2); way++) {
                test_call c = plain_call(which, BLOCKING, way == 1 ? SPACED_INTS : INTS, ns[k]);
                c.function = way == 2 ? add_lone_ints : NULL;
                c.in_place = (k + way) % 2;
                c.comm = comm;
                prepare_call(&c);
                pthread_join(in_thread(complete_in_thread, &c, least_stack(&c)), NULL);
                check_call(&c, false);
                free_call(&c);
            }
    MPI_Comm_free(&comm);
}

/* What the operation, the error handler and the attribute's callback below all do. */
static void (*visit)(void);
static atomic_int visits;

static void visiting_sum(void *in, void *inout, int *n, MPI_Datatype *type)
{
    visit();
    add_lone_ints(in, inout, n, type);
}

static void visiting_handler(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    visit();
}

static int visiting_deleter(MPI_Datatype type, int key, void *attribute, void *extra)
{
    (void)type, (void)key, (void)attribute, (void)extra;
    visit();
    return MPI_SUCCESS;
}

typedef enum { OPERATION, HANDLER, DELETER, VISITORS } visitor;

/* A call that runs the visitor on some rank, when it completes or is freed. */
static void prepare_visit(test_call *c, visitor who, form f, int n, MPI_Comm comm)
{
    *c = plain_call(who == OPERATION ? ALLREDUCE : GATHERV, f, who == DELETER ? SPACED_INTS : INTS,
                    n);
    c->comm = comm;
    c->function = who == OPERATION ? visiting_sum : NULL;
    c->sent[(c->root + 1) % size] += who == HANDLER;
    prepare_call(c);
    if (who == DELETER) {
        int key;
        MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, visiting_deleter, &key, NULL);
        MPI_Type_set_attr(*c->send.types, key, NULL);
        MPI_Type_free_keyval(&key);
    }
    visits = 0;
}

/* The program lets go of its types first, so that their end falls inside the request's. */
static void end_visit(test_call *c)
{
    if (c->element == SPACED_INTS) {
        MPI_Type_free(c->send.types);
        MPI_Type_free(c->receive.types);
    }
    MPI_Wait(&c->request, MPI_STATUS_IGNORE);
    if (c->request != MPI_REQUEST_NULL)
        MPI_Request_free(&c->request);
}

static void check_visit(test_call *c, visitor who)
{
    int total = visits;
    check_call(c, who == HANDLER && rank == c->root);
    c->element = INTS; /* end_visit has freed the types */
    free_call(c);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(total > 0, "visitor %u ran on no rank", who);
}

static MPI_Request kept = MPI_REQUEST_NULL;

static void call_mpi(void)
{
    int one = 1, sum = 0, found;
    MPI_Request request;
    visits++;
    if (kept != MPI_REQUEST_NULL)
        MPI_Request_free(&kept);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == 1, "a callback's own sum is %d", sum);
}

static int longest_for(visitor who)
{
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000
    if (who == HANDLER && !on_one_node()) /* with threads, the error goes to MPI_COMM_WORLD */
        return 0;
#endif
    return who == HANDLER && overruns_long_messages() ? 400 : 40000;
}

static void callbacks_call_mpi(void)
{
    MPI_Comm comm = handled_by(visiting_handler);
    visit = call_mpi;
    for (visitor who = 0; who < VISITORS; who++)
        for (form f = 0; f <= LAST_FORM; f++)
            for (int n = 4; n <= longest_for(who); n *= 100) {
                test_call c;
                PERSISTENT_CALL(Barrier)(WORLD, MPI_INFO_NULL, &kept);
                prepare_visit(&c, who, f, n, comm);
                start_call(&c);
                end_visit(&c);
                if (kept != MPI_REQUEST_NULL)
                    MPI_Request_free(&kept);
                check_visit(&c, who);
            }
    MPI_Comm_free(&comm);
}

static pthread_mutex_t interpreter = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool has_ended;

static void enter_interpreter(void)
{
    visits++;
    pthread_mutex_lock(&interpreter);
    pthread_mutex_unlock(&interpreter);
}

static void *end_in_thread(void *c)
{
    end_visit(c);
    has_ended = true;
    return NULL;
}

/* A thread that holds an interpreter's lock starts collectives, while another runs the program's
 * code and so waits for that lock. */
static void hold_interpreter(visitor who, form f, int n, MPI_Comm comm, MPI_Comm next)
{
    test_call c, later = plain_call(ALLTOALL, NONBLOCKING, INTS, n);
    MPI_Request barrier;
    later.comm = next;
    prepare_call(&later);
    prepare_visit(&c, who, f, n, comm);
    has_ended = false;
    usleep(rank == c.root ? 0 : 5000);
    start_call(&c);
    pthread_mutex_lock(&interpreter);
    const pthread_t thread = in_thread(end_in_thread, &c, MiB);
    while (!visits && !has_ended)
        usleep(100);
    MPI_Ibarrier(next, &barrier);
    start_call(&later);
    pthread_mutex_unlock(&interpreter);
    pthread_join(thread, NULL);
    MPI_Wait(&barrier, MPI_STATUS_IGNORE);
    MPI_Wait(&later.request, MPI_STATUS_IGNORE);
    check_call(&later, false);
    free_call(&later);
    check_visit(&c, who);
}

static void interpreter_lock(void)
{
    MPI_Comm comm = handled_by(visiting_handler);
    visit = enter_interpreter;
    for (visitor who = 0; who < VISITORS; who++)
        for (form f = NONBLOCKING; f < FORMS; f++)
            for (int turn = 0; turn < 4 && longest_for(who); turn++)
                hold_interpreter(who, f, turn & 1 ? longest_for(who) : 1, comm,
                                 turn & 2 ? comm : WORLD);
    MPI_Comm_free(&comm);
}

static bool is_starting;

static void refuse_while_starting(void)
{
    CHECK(!is_starting, "the operation ran inside the call that starts a request");
}

/* The caller may hold the lock that the operation takes. Each rank in turn comes last, and finds
 * the others' data there, for this call and for the one before. */
static void no_operation_inside_start(void)
{
    int last = 0;
    visit = refuse_while_starting;
    EACH_CALL(REDUCING, which, f)
    for (int turn = 0; turn < 2 && f != BLOCKING; turn++) {
        test_call calls[2];
        for (int i = 0; i < COUNT(calls); i++) {
            calls[i] = plain_call(which, f, INTS, i ? 5000 : 2);
            calls[i].function = visiting_sum;
            calls[i].root = last % size;
            prepare_call(&calls[i]);
        }
        usleep(rank == last++ % size ? 3000 : 0);
        is_starting = true;
        for (int i = 0; i < COUNT(calls); i++)
            start_call(&calls[i]);
        is_starting = false;
        for (int i = 0; i < COUNT(calls); i++) {
            MPI_Wait(&calls[i].request, MPI_STATUS_IGNORE);
            check_call(&calls[i], false);
            free_call(&calls[i]);
        }
    }
}

static atomic_bool is_summing, has_sent;

static void slow_sum(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    if (rank == 0 && !atomic_exchange(&is_summing, true))
        for (int tries = 0; tries < 500 && !has_sent; tries++)
            usleep(1000);
    add_lone_ints(in, in_out, count, type);
}

static void *broadcast_meanwhile(void *comm)
{
    test_call calls[] = {plain_call(BCAST, NONBLOCKING, BYTES, MiB),
                         plain_call(BCAST, NONBLOCKING, INTS, 256)};
    for (int tries = 0; tries < 700 && !is_summing; tries++)
        usleep(1000);
    for (int i = 0; i < COUNT(calls); i++) {
        calls[i].comm = *(MPI_Comm *)comm;
        calls[i].root = 0;
        prepare_call(&calls[i]);
        start_call(&calls[i]);
    }
    has_sent = true;
    for (int i = 0; i < COUNT(calls); i++) {
        MPI_Wait(&calls[i].request, MPI_STATUS_IGNORE);
        check_call(&calls[i], false);
        free_call(&calls[i]);
    }
    return NULL;
}

/* The top of a tree sums in a message that nobody will read. Another thread must not get it. */
static void threads_keep_their_buffers(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    test_call c = plain_call(REDUCE, BLOCKING, INTS, 256);
    c.root = 0;
    c.function = slow_sum;
    prepare_call(&c);
    const pthread_t thread = in_thread(broadcast_meanwhile, &comm, MiB);
    complete_call(&c);
    pthread_join(thread, NULL);
    check_call(&c, false);
    free_call(&c);
    MPI_Comm_free(&comm);
}

const test_case callbacks[] = {
    CASE(small_stack, 1),
    CASE(callbacks_call_mpi, 2),
    CASE(interpreter_lock, 2),
    CASE(no_operation_inside_start, 2),
    CASE(threads_keep_their_buffers, 9),
    {0},
};
