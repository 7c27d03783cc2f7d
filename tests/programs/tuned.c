/* Launches of `advance` for `apply` to replace or leave alone. What a case prints has to be the same under it.
 *
 * tests/fixtures/apply-1 is from `capture --tune` on the case `as_tuned`, and apply-2 is that plan in format 2. */

#include "common.h"

enum { WORDS = 4096, TUNED = 1001, STEP = 5 };

static const char TALLY[] = "kernel void tally(global volatile uint *words, uint last) {"
                            " for (uint i = 0; i < 100000000; i++) words[last - i % 64] += 1; }";

static cl_kernel kernel;
static cl_mem buffer;

static void prepare(cl_program program)
{
    kernel = kernel_of(program, "advance");
    buffer = ones(WORDS);
    set_arguments(kernel, buffer, STEP);
}

/* It shows a change to any word. */
static void print_words(void)
{
    static cl_uint words[WORDS];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    cl_uint hash = 0;
    for (size_t at = 0; at < WORDS; at++)
        hash = 31 * hash + words[at];
    printf("%u\n", hash);
}

static cl_int range(size_t offset, size_t count, size_t group)
{
    return clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &count, &group, 0, NULL, NULL);
}

static void as_tuned(void)
{
    prepare(built(ADVANCE, ""));
    for (int round = 0; round < 3; round++)
        OK(range(0, TUNED, 1));
    print_words();
}

static void many_rounds(void)
{
    prepare(built(ADVANCE, ""));
    for (int round = 0; round < 45; round++)
        OK(range(0, round < 40 ? TUNED : 2 * TUNED, 1));
    print_words();
}

/* On a queue of its own, a slow kernel counts in words of the buffer that `advance` leaves alone. */
static void beside_another_kernel(void)
{
    prepare(built(ADVANCE, ""));
    cl_kernel tally = kernel_of(built(TALLY, ""), "tally");
    cl_command_queue other = new_queue(0);
    set_arguments(tally, buffer, WORDS - 1);
    OK(launch(other, tally, 1, NULL, NULL));
    OK(clFlush(other));
    for (int round = 0; round < 20; round++) {
        usleep(10000);
        OK(range(0, TUNED, 1));
    }
    OK(clFinish(other));
    print_words();
}

static void other_sizes_values_and_buffers(void)
{
    cl_program program = built(ADVANCE, "");
    prepare(program);
    OK(clReleaseProgram(program));
    OK(range(0, 1, 1));
    OK(range(7, 4089, 1));
    OK(range(0, 64, 2));
    for (cl_uint step = 0; step < 8; step++) {
        print_words();
        /* The new buffer may get the handle of the old. */
        OK(clReleaseMemObject(buffer));
        set_arguments(kernel, buffer = ones(WORDS), step);
        OK(range(step, TUNED, 1));
    }
    print_words();
}

static void other_builds(void)
{
    cl_program programs[] = {built(ADVANCE, "-DUNUSED"), built(ADVANCE "\n", "")};
    for (size_t at = 0; at < COUNT(programs); at++) {
        prepare(programs[at]);
        OK(range(0, TUNED, 1));
        print_words();
    }
}

static void from_its_binary(void)
{
    cl_program first = built(ADVANCE, "");
    size_t bytes;
    OK(clGetProgramInfo(first, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL));
    const unsigned char *binary = malloc(bytes);
    OK(clGetProgramInfo(first, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_program second = clCreateProgramWithBinary(context, 1, &device, &bytes, &binary, NULL, NULL);
    OK(clBuildProgram(second, 1, &device, "", NULL, NULL));
    prepare(second);
    OK(range(0, TUNED, 1));
    print_words();
}

static void makes_mistakes(void)
{
    cl_program program = built(ADVANCE, "");
    kernel = kernel_of(program, "advance");
    printf("no arguments %d\n", range(0, TUNED, 1));
    prepare(program);
    size_t count = TUNED;
    size_t group = 1;
    printf("no such argument %d\n", clSetKernelArg(kernel, 2, sizeof count, &count));
    printf("large group %d\n", range(0, 1 << 20, 1 << 20));
    printf("no queue %d\n", clEnqueueNDRangeKernel(NULL, kernel, 1, NULL, &count, &group, 0, NULL, NULL));
    printf("no dimension %d\n", clEnqueueNDRangeKernel(queue, kernel, 0, NULL, &count, &group, 0, NULL, NULL));
    print_words();
}

static void asks_about_its_objects(void)
{
    cl_program program = built(ADVANCE, "");
    prepare(program);
    cl_event done;
    OK(launch(queue, kernel, TUNED, NULL, &done));
    OK(clFinish(queue));
    cl_program owner;
    cl_uint arguments, references;
    cl_ulong start;
    char text[256] = "";
    OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof owner, &owner, NULL));
    OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL));
    OK(clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof references, &references, NULL));
    printf("own %d, %u arguments, %u references\n", owner == program, arguments, references);
    printf("described %d\n", clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof text, text, NULL));
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
    printf("options '%s', type %x\n", text, event_word(done, CL_EVENT_COMMAND_TYPE));
    printf("timed %d\n", clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    print_words();
}

static void has_exec_info(void)
{
    /* This is CL_KERNEL_EXEC_INFO_WORKGROUP_BATCH_SIZE_ARM, which PoCL accepts. */
    const cl_kernel_exec_info batch_size = 0x41E5;
    const cl_uint groups = 2;
    prepare(built(ADVANCE, ""));
    OK(clSetKernelExecInfo(kernel, batch_size, sizeof groups, &groups));
    OK(range(0, TUNED, 1));
    print_words();
}

static void CL_CALLBACK launch_once(cl_mem gone, void *unused)
{
    (void)gone;
    (void)unused;
    OK(range(0, TUNED, 1));
}

static void launches_from_a_buffers_destructor(void)
{
    prepare(built(ADVANCE, ""));
    cl_mem spare = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, NULL, NULL);
    OK(clSetMemObjectDestructorCallback(spare, launch_once, NULL));
    OK(clReleaseMemObject(spare));
    print_words();
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void CL_CALLBACK take_lock(cl_event event, cl_int status, void *unused)
{
    (void)event;
    (void)status;
    (void)unused;
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

/* The callback of a slow kernel comes during the next launch, if that waits. */
static void launches_under_a_lock_that_a_callback_takes(void)
{
    prepare(built(ADVANCE, ""));
    cl_kernel tally = kernel_of(built(TALLY, ""), "tally");
    cl_event tallied;
    set_arguments(tally, buffer, WORDS - 1);
    OK(launch(queue, tally, 1, NULL, &tallied));
    OK(clSetEventCallback(tallied, CL_COMPLETE, take_lock, NULL));
    pthread_mutex_lock(&lock);
    OK(range(0, TUNED, 1));
    pthread_mutex_unlock(&lock);
    print_words();
}

static void *keep_launching(void *unused)
{
    for (int round = 0; round < 200; round++)
        OK(range(0, TUNED, 1));
    return unused;
}

static void shares_a_kernel_among_threads(void)
{
    prepare(built(ADVANCE, ""));
    pthread_t threads[3];
    for (size_t at = 0; at < COUNT(threads); at++)
        pthread_create(&threads[at], NULL, keep_launching, NULL);
    for (size_t at = 0; at < COUNT(threads); at++)
        pthread_join(threads[at], NULL);
    print_words();
}

/* Two queues take turns. Their launches overlap unless each queue is finished first. */
static void take_turns(int finishes)
{
    prepare(built(ADVANCE, ""));
    cl_command_queue queues[] = {queue, new_queue(0)};
    for (size_t round = 0; round < 6; round++) {
        size_t side = round % 2;
        size_t offset = side * TUNED;
        size_t count = TUNED;
        size_t group = 1;
        OK(clEnqueueNDRangeKernel(queues[side], kernel, 1, &offset, &count, &group, 0, NULL, NULL));
        if (finishes)
            OK(clFinish(queues[side]));
    }
    OK(clFinish(queues[1]));
    print_words();
}

static void queues_in_turn(void)
{
    take_turns(1);
}

static void queues_side_by_side(void)
{
    take_turns(0);
}

int main(int count, char **words)
{
    (void)count;
    const struct named_case cases[] = {
        CASE(as_tuned),
        CASE(many_rounds),
        CASE(beside_another_kernel),
        CASE(other_sizes_values_and_buffers),
        CASE(other_builds),
        CASE(from_its_binary),
        CASE(makes_mistakes),
        CASE(asks_about_its_objects),
        CASE(has_exec_info),
        CASE(launches_from_a_buffers_destructor),
        CASE(launches_under_a_lock_that_a_callback_takes),
        CASE(shares_a_kernel_among_threads),
        CASE(queues_in_turn),
        CASE(queues_side_by_side),
    };
    return run_cases(cases, COUNT(cases), words + 1);
}
