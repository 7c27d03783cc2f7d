/* Each case spends its time in one way, and prints how often it did its step.
 *
 * It goes on for several times as long as it took to get ready, so its share of the time is the same on any machine. */

#include "common.h"
#include <time.h>

enum { BYTES = 4 << 20, ROW = 400, PITCH = 512, ROWS = 256 };

static double start_s;
static cl_mem buffer;
static cl_kernel kernel;
static unsigned char host[BYTES];

static double now_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void repeat(void (*step)(unsigned), unsigned fewest)
{
    buffer = buffer ? buffer : clCreateBuffer(context, 0, BYTES, NULL, NULL);
    step(0);
    double end_s = now_s() + 4 * (now_s() - start_s) + 0.2;
    unsigned steps = 1;
    while (steps < fewest || now_s() < end_s)
        step(steps++);
    printf("%u\n", steps);
}

static void send(size_t offset, size_t bytes)
{
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, bytes, host, 0, NULL, NULL));
}

static void row(unsigned step)
{
    send(step % ROWS * PITCH, ROW);
}

static void word(unsigned step)
{
    (void)step;
    first_word(buffer);
}

static void same_data(unsigned step)
{
    (void)step;
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    OK(clFinish(queue));
}

static void one_new_byte(unsigned step)
{
    host[step % BYTES]++;
    send(0, BYTES);
}

static void new_data(unsigned step)
{
    for (size_t at = 0; at < BYTES; at += 4096)
        host[at] = step;
    send(0, BYTES);
}

static void new_buffer(unsigned step)
{
    (void)step;
    OK(clReleaseMemObject(clCreateBuffer(context, 0, BYTES, NULL, NULL)));
}

static void same_build(unsigned step)
{
    (void)step;
    OK(clReleaseProgram(built(ADVANCE, "-D SAME=1")));
}

static void build_for_a_value(unsigned step)
{
    char options[64];
    snprintf(options, sizeof options, "-D SAME=1 -D STEP=%u", step % 2);
    OK(clReleaseProgram(built(ADVANCE, options)));
}

static void advance(size_t count)
{
    kernel = kernel ? kernel : kernel_of(built(ADVANCE, ""), "advance");
    set_arguments(kernel, buffer, 1);
    OK(launch(queue, kernel, count, NULL, NULL));
}

static void tiny_launch(unsigned step)
{
    (void)step;
    advance(1);
    OK(clFinish(queue));
}

/* The read waits for the kernel, and that time is the kernel's. */
static void large_launch(unsigned step)
{
    advance(BYTES / sizeof(cl_uint));
    word(step);
}

static void pause_between(unsigned step)
{
    word(step);
    usleep(step ? 50000 : 0);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*step)(unsigned);
        unsigned fewest;
    } cases[] = {
        {"row", row, 1000},
        {"word", word, 1000},
        {"same_data", same_data, 8},
        {"one_new_byte", one_new_byte, 8},
        {"new_data", new_data, 8},
        {"new_buffer", new_buffer, 1000},
        {"same_build", same_build, 4},
        {"build_for_a_value", build_for_a_value, 4},
        {"tiny_launch", tiny_launch, 1000},
        {"large_launch", large_launch, 8},
        {"pause_between", pause_between, 2},
    };
    start_s = now_s();
    REQUIRE(count == 2);
    open_device();
    for (size_t at = 0; at < COUNT(cases); at++)
        if (strcmp(cases[at].name, words[1]) == 0)
            repeat(cases[at].step, cases[at].fewest);
    return 0;
}
