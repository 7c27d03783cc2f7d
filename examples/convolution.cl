// Filters each column of an image. The number of taps is an argument, and the sum is kept in the output.
//
//     clmembench tune examples/convolution.cl --global 2048,2048 --local 16,16 --arg image=random:17MiB \
//         --arg weights=random:60 --arg filtered=out:16MiB --arg width=2048 --arg taps=15

__kernel void filter_columns(__global const float *image, __global const float *weights,
                             __global float *filtered, int width, int taps)
{
    int x = get_global_id(0), y = get_global_id(1);
    filtered[y * width + x] = 0;
    for (int tap = 0; tap < taps; tap++)
        filtered[y * width + x] += weights[tap] * image[(y + tap) * width + x];
}
