// A parameter that is written as an array is a pointer.

__kernel void copy_matrix(__global float m[9], __global float *out)
{
    out[get_global_id(0)] = m[get_global_id(0)];
}
