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

// Case: an atomic whose scope is the group
// Step:
kernel void k(global atomic_int *o)
{
    atomic_fetch_add_explicit(o + get_global_id(1) / 8, 1, memory_order_relaxed, memory_scope_work_group);
}
