// The commonest kernel: each work-item reads one element and stores it, with no loop.
//
//   EMPTY  the work-items do nothing, so that only the starting of their groups is timed
//
// The launch starts `skipped` elements into the given block of 16 bytes.
// Each launch flips other bits of every byte, so that an earlier launch's output cannot pass for its own.

__kernel void copy_element(TABLE_PARAMETERS __global UNIT *destination, uint block, uint skipped, uint mask)
{
#ifndef EMPTY
    size_t i = (size_t)block * (16 / sizeof(vector_t)) + skipped + get_global_id(0);
    ((__global vector_t *)destination)[i] = ((SPACE QUALIFIER vector_t *)table)[i] ^ (UNIT)mask;
#endif
}
