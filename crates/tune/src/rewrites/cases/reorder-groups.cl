// Case: a global id and a group id
// Step:
kernel void k(global float *o)
{
    o[get_global_id(0) * 1024 + get_global_id(1)] = get_group_id(1);
}

// Case: groups that may be cut short
// Step: ; with -cl-std=CL2.0
kernel void k(global float *o)
{
    o[get_group_id(1)] = 1;
}
