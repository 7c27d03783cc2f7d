// Stands in for AMD's device library, so that a plain clang compiles the timed kernels. It goes
// before their text, and covers the built-in functions that they call, in one dimension.

#define get_local_id(dimension) ((size_t)__builtin_amdgcn_workitem_id_x())
#define get_group_id(dimension) ((size_t)__builtin_amdgcn_workgroup_id_x())
#define get_local_size(dimension) ((size_t)__builtin_amdgcn_workgroup_size_x())
#define get_global_id(dimension) (get_group_id(0) * get_local_size(0) + get_local_id(0))

#define barrier(flags)                                                                  \
    (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
     __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define atomic_add(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED)
#define min(a, b) ((b) < (a) ? (b) : (a))

// An image is a pointer to its descriptor, and a buffer image is read by a formatted load.
float4 load_texel(int4 descriptor, int index, int offset, int scalar_offset, int cache_policy)
    __asm("llvm.amdgcn.struct.buffer.load.format.v4f32");
#define read_imageui(image, index) \
    as_uint4(load_texel(*__builtin_astype(image, __constant int4 *), index, 0, 0, 0))

