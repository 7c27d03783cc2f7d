// One kernel makes a matrix and its companions, and others read them as __constant arguments.
// src/check/checks/constant_arguments.rs appends a reader for each order of the arguments.

typedef struct {
    int count;
} settings_t;

__kernel void produce(__global settings_t *settings, __global float4 *rows, __global float3 *point,
                      int first)
{
    for (int row = 0; row < 4; row++)
        rows[row] = (float4)(0.0f, 1.0f, 2.0f, 3.0f) + (float)(first + 4 * row);
    *point = (float3)(16.0f, 17.0f, 18.0f) + (float)first;
    settings->count = first + 19;
}

// Each stores an argument from `out[at]` on.
#define COPY_ROWS(rows, at) for (int row = 0; row < 4; row++) out[at + row] = rows[row];
#define COPY_SETTINGS(settings, at) out[at] = (float4)((float)settings->count, 0.0f, 0.0f, 0.0f);
#define COPY_POINT(point, at) out[at] = (float4)(*point, 0.0f);
#define COPY_EXTRA(extra, at) out[at] = *extra;
