/* Makes a random sequence of legal calls in each of several threads: `sequences SEED`.
 *
 * Each thread works out on the host what its buffer has to hold, and checks that. The last line of the output is the
 * number of launches. */

#include "common.h"

enum { THREADS = 3, STEPS = 60, MOST_GATES = 3 };

struct worker {
    unsigned long long random;
    cl_command_queue queues[2];
    /* Of the buffer's last command. With no event, the queue has to be one that keeps its order. */
    cl_command_queue last_queue;
    cl_event last;
    cl_kernel kernel;
    cl_mem buffer;
    size_t count;
    cl_uint *host;
    cl_uint expected;
    cl_event gates[MOST_GATES];
    int gate_count;
    sem_t called;
    unsigned launches;
};

static cl_program program;

static unsigned below(struct worker *own, unsigned limit)
{
    own->random = own->random * 6364136223846793005ull + 1442695040888963407ull;
    return (own->random >> 33) % limit;
}

static void follow(struct worker *own, cl_command_queue on, cl_event event)
{
    if (own->last) {
        OK(clFlush(own->last_queue));
        OK(clReleaseEvent(own->last));
    }
    own->last_queue = on;
    own->last = event;
}

static void need_event(struct worker *own)
{
    if (!own->last)
        OK(clEnqueueMarkerWithWaitList(own->last_queue, 0, NULL, &own->last));
}

static void enqueue(struct worker *own, cl_event gate)
{
    cl_command_queue on = own->queues[below(own, 2)];
    int keeps_order = on == own->queues[0];
    if (!keeps_order || on != own->last_queue)
        need_event(own);
    cl_event waits[2];
    cl_uint wait_count = 0;
    if (own->last)
        waits[wait_count++] = own->last;
    if (gate)
        waits[wait_count++] = gate;
    cl_uint step = below(own, 6);
    size_t group = 1;
    cl_event event = NULL;
    set_arguments(own->kernel, own->buffer, step);
    OK(clEnqueueNDRangeKernel(on, own->kernel, 1, NULL, &own->count, &group, wait_count, wait_count ? waits : NULL,
                              keeps_order && below(own, 2) ? NULL : &event));
    if (event)
        REQUIRE(event_word(event, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_NDRANGE_KERNEL);
    follow(own, on, event);
    own->expected = 3 * own->expected + step;
    own->launches++;
}

static void plain_launch(struct worker *own)
{
    enqueue(own, NULL);
}

static void open_gates(struct worker *own)
{
    while (own->gate_count > 0) {
        cl_event gate = own->gates[--own->gate_count];
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clReleaseEvent(gate));
    }
}

static void gated_launch(struct worker *own)
{
    if (own->gate_count == MOST_GATES)
        open_gates(own);
    enqueue(own, own->gates[own->gate_count++] = clCreateUserEvent(context, NULL));
}

static void CL_CALLBACK wake(cl_event event, cl_int status, void *worker)
{
    REQUIRE(status == CL_COMPLETE && event_word(event, CL_EVENT_COMMAND_TYPE) != CL_COMMAND_READ_BUFFER);
    sem_post(&((struct worker *)worker)->called);
}

/* Learns in one of four ways that the last command has ended. */
static void wait_for_last(struct worker *own)
{
    open_gates(own);
    unsigned way = below(own, 4);
    if (way == 0) {
        OK(clFinish(own->last_queue));
        return;
    }
    need_event(own);
    OK(clFlush(own->last_queue));
    if (way == 1)
        OK(clWaitForEvents(1, &own->last));
    if (way == 2) {
        OK(clSetEventCallback(own->last, CL_COMPLETE, wake, own));
        sem_wait(&own->called);
    }
    while (way == 3 && event_word(own->last, CL_EVENT_COMMAND_EXECUTION_STATUS) != CL_COMPLETE)
        sched_yield();
}

static void check(struct worker *own)
{
    wait_for_last(own);
    cl_uint word;
    size_t offset = below(own, own->count) * sizeof word;
    OK(clEnqueueReadBuffer(own->queues[0], own->buffer, CL_TRUE, offset, sizeof word, &word, 0, NULL, NULL));
    REQUIRE(word == own->expected);
}

static void new_buffer(struct worker *own)
{
    own->count = 64 << 2 * below(own, 5);
    own->host = below(own, 2) ? host_words(own->count) : NULL;
    own->expected = own->host ? 0 : 1;
    size_t bytes = own->count * sizeof(cl_uint);
    own->buffer = own->host ? clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, own->host, NULL) : ones(own->count);
}

/* A buffer may be released while it is in use, but the host's memory has to last. */
static void replace_buffer(struct worker *own)
{
    if (own->host)
        wait_for_last(own);
    OK(clReleaseMemObject(own->buffer));
    if (own->host)
        retire(own->host, own->count);
    new_buffer(own);
}

static void replace_kernel(struct worker *own)
{
    cl_kernel old = own->kernel;
    if (below(own, 2)) {
        OK(clRetainKernel(old));
        OK(clReleaseKernel(old));
        return;
    }
    OK(clReleaseKernel(old));
    OK(clCreateKernelsInProgram(program, 1, &own->kernel, NULL));
}

static void CL_CALLBACK take_kernel(cl_program ready, void *worker)
{
    struct worker *own = worker;
    own->kernel = kernel_of(ready, "advance");
    sem_post(&own->called);
}

static void kernel_from_build_callback(struct worker *own)
{
    OK(clReleaseKernel(own->kernel));
    cl_program fresh = from_source(ADVANCE);
    OK(clBuildProgram(fresh, 1, &device, "", take_kernel, own));
    sem_wait(&own->called);
    OK(clReleaseProgram(fresh));
}

static void CL_CALLBACK launch_and_wake(cl_event event, cl_int status, void *worker)
{
    (void)event;
    struct worker *own = worker;
    REQUIRE(status == CL_COMPLETE);
    OK(clReleaseKernel(own->kernel));
    own->kernel = kernel_of(program, "advance");
    set_arguments(own->kernel, own->buffer, 6);
    OK(launch(own->queues[0], own->kernel, own->count, NULL, NULL));
    sem_post(&own->called);
}

static void launch_from_event_callback(struct worker *own)
{
    open_gates(own);
    need_event(own);
    OK(clFlush(own->last_queue));
    OK(clSetEventCallback(own->last, CL_COMPLETE, launch_and_wake, own));
    sem_wait(&own->called);
    follow(own, own->queues[0], NULL);
    own->expected = 3 * own->expected + 6;
    own->launches++;
}

/* An error spoils its queue, so this has a queue and a buffer of its own. */
static void failed_launch(struct worker *own)
{
    cl_command_queue doomed = new_queue(0);
    cl_mem buffer = ones(1);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event done;
    set_arguments(own->kernel, buffer, below(own, 2));
    OK(launch(doomed, own->kernel, 1, gate, &done));
    OK(clSetUserEventStatus(gate, -1));
    REQUIRE(clWaitForEvents(1, &done) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    OK(clReleaseEvent(done));
    OK(clReleaseEvent(gate));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(doomed));
    own->launches++;
}

static void forks(struct worker *own)
{
    (void)own;
    fork_and_wait();
}

static void *work(void *worker)
{
    static const struct {
        void (*run)(struct worker *);
        unsigned weight;
    } actions[] = {
        {plain_launch, 30},
        {gated_launch, 15},
        {open_gates, 5},
        {check, 12},
        {replace_buffer, 12},
        {replace_kernel, 10},
        {failed_launch, 5},
        {launch_from_event_callback, 8},
        {forks, 2},
        {kernel_from_build_callback, 1},
    };
    struct worker *own = worker;
    for (int step = 0; step < STEPS; step++) {
        unsigned draw = below(own, 100);
        size_t at = 0;
        while (draw >= actions[at].weight)
            draw -= actions[at++].weight;
        actions[at].run(own);
    }
    check(own);
    OK(clFinish(own->queues[0]));
    OK(clFinish(own->queues[1]));
    return NULL;
}

int main(int count, char **words)
{
    REQUIRE(count == 2);
    open_device();
    program = built(ADVANCE, "");
    /* PoCL 3.1 may abort if two threads make a kernel's first launches at once. */
    cl_kernel first = kernel_of(program, "advance");
    set_arguments(first, ones(64), 1);
    OK(launch(queue, first, 64, NULL, NULL));
    OK(clFinish(queue));
    unsigned launches = 1;
    static struct worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int at = 0; at < THREADS; at++) {
        struct worker *own = &workers[at];
        own->random = strtoull(words[1], NULL, 10) * THREADS + at;
        own->queues[0] = own->last_queue = new_queue(below(own, 2) ? CL_QUEUE_PROFILING_ENABLE : 0);
        own->queues[1] = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        own->kernel = kernel_of(program, "advance");
        sem_init(&own->called, 0, 0);
        new_buffer(own);
        pthread_create(&threads[at], NULL, work, own);
    }
    for (int at = 0; at < THREADS; at++) {
        pthread_join(threads[at], NULL);
        printf("%u\n", workers[at].expected);
        launches += workers[at].launches;
    }
    printf("%u\n", launches);
    return 0;
}
