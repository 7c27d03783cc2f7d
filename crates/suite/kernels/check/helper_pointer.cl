// Passes a __global pointer to a helper.
//
//   SPACE       the address space of the helper's parameter. With none, this is illegal in OpenCL C 1.2
//   IF_GENERIC  leave the kernel out unless the generic address space exists

#if !defined(IF_GENERIC) || __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_generic_address_space)

uint element(SPACE const uint *words, size_t at)
{
    return words[at];
}

__kernel void through_helper(__global const uint *table, __global uint *out)
{
    out[get_global_id(0)] = element(table, get_global_id(0));
}

#else

__kernel void no_generic_address_space(__global uint *out)
{
    *out = 0;
}

#endif
