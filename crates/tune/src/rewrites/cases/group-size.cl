// Case: a size that has to be rounded up
// Step: 32x8
kernel void k(global float *o)
{
    o[get_local_id(0) + get_local_size(0) * (int)get_group_id(0)] = get_global_size(0);
}

// Case: a local id
// Step:
kernel void k(global float *o)
{
    o[get_global_id(0)] = get_local_id(0);
}

// Case: a group id
// Step:
kernel void k(global float *o)
{
    o[get_group_id(0) * get_local_size(1) + get_local_id(0)] = 1;
}

// Case: a barrier
// Step:
kernel void k(global float *o)
{
    barrier(1);
}

// Case: a sub-group
// Step:
kernel void k(global float *o)
{
    *o = sub_group_reduce_add(1);
}
