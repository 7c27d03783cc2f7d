// Each work-item loads a vector of every width, starting as many elements in as its number. The
// elements are stored one by one and widened to words, so that no vector store can hide a fault.

#define LOAD(type, n)                                     \
    {                                                     \
        union {                                           \
            type##n vector;                               \
            type elements[16];                            \
        } loaded;                                         \
        loaded.vector = vload##n(0, start);               \
        for (int element = 0; element < n; element++)     \
            *out++ = loaded.elements[element];            \
    }

#define LOAD_EVERY_WIDTH(space, type, table)                                   \
    {                                                                          \
        space const type *start = (space const type *)table + get_global_id(0); \
        LOAD(type, 2) LOAD(type, 3) LOAD(type, 4) LOAD(type, 8) LOAD(type, 16)  \
    }

#define LOAD_EVERY_TYPE(space, table)       \
    LOAD_EVERY_WIDTH(space, uchar, table)   \
    LOAD_EVERY_WIDTH(space, ushort, table)  \
    LOAD_EVERY_WIDTH(space, uint, table)

__kernel void load_unaligned(__global const uchar *global_table, __global uint *out,
                             __constant uchar *constant_table, uint words_per_item)
{
    out += get_global_id(0) * words_per_item;
    LOAD_EVERY_TYPE(__global, global_table)
    LOAD_EVERY_TYPE(__constant, constant_table)
}
