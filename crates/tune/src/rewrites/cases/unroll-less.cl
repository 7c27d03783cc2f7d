// Case: Each form of hint is replaced, and a loop without one is left
// Step: do not unroll
#define UNROLLED _Pragma("unroll")
kernel void k(global float *a) {
    #pragma unroll // all of it
    for (int i = 0; i < 64; i++) a[i] += 1;
    __attribute__((opencl_unroll_hint(32)))
    for (int i = 0; i < 64; i++) a[i] += 2;
    UNROLLED for (int i = 0; i < 64; i++) a[i] += 3;
    for (int i = 0; i < 64; i++) a[i] += 4;
}
// Case: A loop that its author keeps rolled gives nothing to try
// Step:
kernel void k(global float *a) {
    #pragma unroll 1
    for (int i = 0; i < 64; i++) a[i] += 1;
}
