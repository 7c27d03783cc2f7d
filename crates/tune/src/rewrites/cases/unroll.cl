// Case: the author's own hint stays
// Step: 4 times
kernel void k(global float *o)
{
#pragma unroll 1
    for (int i = 0; i < 4; i++) *o += 1;
    for (int j = 0; j < 4; j++) *o += 1;
}
