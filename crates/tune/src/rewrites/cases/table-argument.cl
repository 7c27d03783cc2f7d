// Case: it is passed down, and other kernels keep theirs
// Step:
constant float T[64] = {1};
float f(void) { return T[sizeof(T) / 8]; }
kernel void k(global float *o)
{
    *o = f();
}
kernel void other(global float *o) { *o = f(); }
