// Each of these builds only where the compiler has the feature.

#if defined(SIZED_CONSTANT)
// Compilers skip an attribute that they do not know, some with a warning and some without.
#ifdef __has_attribute
#if !__has_attribute(max_constant_size)
#error unknown
#endif
#endif
__kernel void probe(__constant uint *table __attribute__((max_constant_size(1024))), __global uint *out)
{
    *out = *table;
}

#elif defined(ATOMIC_LOAD) && (__OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_device))
__kernel void probe(volatile __global atomic_uint *table, __global uint *out)
{
    *out = atomic_load_explicit(table, memory_order_relaxed, memory_scope_device);
}

#elif defined(SUB_GROUP) && (defined(cl_khr_subgroups) || defined(cl_intel_subgroups) || defined(__opencl_c_subgroups))
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
__kernel void probe(__global uint *out)
{
    uint lanes = sub_group_broadcast(get_max_sub_group_size(), 0);
    if (get_global_id(0) == 0)
        *out = lanes;
}

#else
#error unknown
#endif
