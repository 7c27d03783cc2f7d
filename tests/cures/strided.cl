// Work-items that keep to rows, runs or structs of their own.

#ifndef RUN
#define RUN 16
#endif

__kernel void scale_runs(__global const float *in, __global float *out)
{
    size_t first = get_global_id(0) * RUN;
    for (int k = 0; k < RUN; k++)
        out[first + k] = 2 * in[first + k];
}

__kernel void sum_runs(__global const int *in, __global int *total, int run, int n)
{
    int start = get_global_id(0) * run;
    int end = min(start + run, n);
    int sum = 0;
    for (int at = start; at < end; at++)
        sum += in[at] ^ at;
    atomic_add(total, sum);
}

// Three passes over a row, and stores before and after them.
__kernel void softmax(__global const float *in, __global float *out, __global float *peaks, int rows, int columns)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    __global const float *own = in + row * columns;
    peaks[row] = 1;
    float peak = own[0];
    for (int c = 1; c < columns; c++)
        if (own[c] > peak)
            peak = own[c];
    float sum = 0.25f;
    for (int c = 0; c < columns; c++)
        sum = sum + exp(own[c] - peak);
    for (int c = 0; c < columns; c++)
        out[row * columns + c] = exp(own[c] - peak) / sum;
    peaks[row] += peak;
}

__kernel void sparse_rows(__global const int *starts, __global const int *columns, __global const float *values,
                          __global const float *x, __global float *y, int rows)
{
    int row = get_global_id(0);
    if (row < rows) {
        for (int at = 3 * starts[row]; at < 5 * starts[row]; at++)
            y[row] += values[at] * x[columns[at]];
    }
    y[row] += 1;
}

typedef struct { float mass; int kind; float place[3]; float4 speed; } Body;

__kernel void move_bodies(__global Body *bodies, __global float *weights, int axis)
{
    size_t i = get_global_id(0);
    __global Body *own = bodies + i;
    own->place[axis] += own->speed.y;
    Body copy = bodies[i];
    weights[i] = copy.mass * copy.place[1];
}

__kernel void copy_bodies(__global Body *bodies)
{
    Body body;
    body = bodies[get_global_id(0)];
    body.mass *= 2;
    bodies[get_global_id(0)] = body;
}
