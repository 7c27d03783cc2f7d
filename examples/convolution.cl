// A 5 x 5 convolution of a grey image. Every work-item reads the same weight at the same time.
//
//     clmembench tune examples/convolution.cl --global 1024,1024 --arg src=random:4MiB \
//         --arg weights=random:100 --arg dst=out:4MiB --arg width=1024 --arg height=1024
//
// For another size of filter, add -D RADIUS=3 and give 4 bytes for each of its 49 weights.

#ifndef RADIUS
#define RADIUS 2
#endif

__kernel void convolve(__global float *src,
                       __global float *weights,
                       __global float *dst,
                       int width,
                       int height)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0.0f;
    for (int dy = -RADIUS; dy <= RADIUS; dy++) {
        int row = clamp(y + dy, 0, height - 1) * width;
        for (int dx = -RADIUS; dx <= RADIUS; dx++) {
            float weight = weights[(dy + RADIUS) * (2 * RADIUS + 1) + dx + RADIUS];
            sum += weight * src[row + clamp(x + dx, 0, width - 1)];
        }
    }
    dst[y * width + x] = sum;
}
