// Products and stencils.

#ifndef TAPS
#define TAPS 5
#endif

// Both matrices by rows, a sum in memory, and a store before the loop.
__kernel void product(__global const float *a, __global const float *b, __global float *c, int rows, int columns,
                      int depth)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row < rows && column < columns) {
        c[row * columns + column] *= 0.5f;
        int k;
        #pragma unroll 2
        for (k = 1; k < depth; k++)
            c[row * columns + column] += a[row * depth + k] * b[column * depth + k];
    }
}

__kernel void blur(__global const float *in, __global const float *weights, __global float *out, int width,
                   int height, int radius)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float sum = 0;
    float norm = 0;
    for (int dy = -radius; dy <= radius; dy++) {
        int row = clamp(y + dy, 0, height - 1);
        for (int dx = -radius; dx <= radius; dx++) {
            if (x + dx < 0 || x + dx >= width)
                continue;
            float weight = weights[abs(dx) + abs(dy)];
            sum += weight * in[row * width + x + dx];
            norm += weight;
        }
    }
    out[y * width + x] = sum / norm;
}

int at(__global const int *image, int x, int y, int width)
{
    return image[y * width + x];
}

// It stays within the image only by its test, and loads through a helper.
__kernel void dilate(__global const int *in, __global int *out, int width, int height)
{
    const int x = get_group_id(0) * get_local_size(0) + get_local_id(0);
    const int y = get_global_id(1);
    if (x > 1 && y > 1 && x + TAPS - 2 <= width && y < height - TAPS + 3) {
        int centre = in[y * width + x];
        int most = -1;
        for (int j = 0; j < TAPS; j++)
            for (int i = 0; i < TAPS; i++)
                most = max(most, at(in, x + i - 2, y + j - 2, width) - centre);
        out[y * width + x] = most;
    }
}

__kernel void fir(__global const float *samples, __global const float *taps, __global float *out, int count)
{
    size_t i = get_global_id(0);
    float sum = 0.0f;
    for (int k = 0; k < count; k++)
        sum += taps[k] * samples[i + k];
    out[i] = sum;
}
