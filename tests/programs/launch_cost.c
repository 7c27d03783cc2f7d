/* Prints what a launch of a tiny kernel costs, in nanoseconds: the best of 30 batches, with four arguments set each time.
 *
 * `launch_cost heavy` makes launches of the same kernel that `tune` can speed up. `scripts/bench-launch` uses both. */

#include "common.h"
#include <time.h>

enum { BATCHES = 30, LAUNCHES = 2000, GROUP = 256 };

static cl_kernel kernel;
static cl_mem buffers[2];

static void divide(size_t count, cl_uint unit, cl_uint rounds)
{
    size_t group = GROUP;
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[0]));
    OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[1]));
    OK(clSetKernelArg(kernel, 2, sizeof unit, &unit));
    OK(clSetKernelArg(kernel, 3, sizeof rounds, &rounds));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, &group, 0, NULL, NULL));
}

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int count, char **words)
{
    open_device();
    kernel = kernel_of(built("kernel void divide(global const uint *keys, global uint *sums, uint unit, uint rounds)\n"
                             "{\n"
                             "    uint key = keys[get_global_id(0)] + get_global_id(0);\n"
                             "    for (uint i = 0; i < rounds; i++)\n"
                             "        key = key / unit + key % unit + i;\n"
                             "    sums[get_global_id(0)] = key;\n"
                             "}\n", ""), "divide");
    buffers[0] = ones(1 << 18);
    buffers[1] = ones(1 << 18);
    if (count > 1 && strcmp(words[1], "heavy") == 0) {
        divide(1 << 18, 1, 256);
        return clFinish(queue);
    }
    double best_ns = 1e18;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start_ns = now_ns();
        for (int at = 0; at < LAUNCHES; at++) {
            /* The buffers and a value change every time, so that they have to be passed on. */
            cl_mem first = buffers[0];
            buffers[0] = buffers[1];
            buffers[1] = first;
            divide(GROUP, 1 + at % 2, 0);
        }
        OK(clFinish(queue));
        double ns = (now_ns() - start_ns) / LAUNCHES;
        best_ns = ns < best_ns ? ns : best_ns;
    }
    printf("%.0f\n", best_ns);
    return 0;
}
