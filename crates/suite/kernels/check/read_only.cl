// Reads a buffer through a pointer that would allow a store, and through one that would not.

__kernel void through_global(__global uint *table, __global uint *out)
{
    out[get_global_id(0)] = table[get_global_id(0)];
}

__kernel void through_global_const(__global const uint *table, __global uint *out)
{
    out[get_global_id(0)] = table[get_global_id(0)];
}
