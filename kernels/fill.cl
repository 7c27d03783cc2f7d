// Writes a table: random words, or with `slots` the links of a pointer chase.

uint prefix_sum(ulong index, uint seed)
{
    return scramble(((uint)index ^ seed) + (uint)(index >> 32) * 0x9E3779B1u);
}

uint next_slot(uint slot, uint slots)
{
    uint mask = slots > 1 ? 0xFFFFFFFFu >> clz(slots - 1) : 0;
    do
        slot = (slot * 747796405u + 2891336453u) & mask;
    while (slot >= slots);
    return slot;
}

// Each work-item writes four words, so that the launch stays within a 32-bit range.
__kernel void fill_table(__global uint *table, ulong words, uint seed, uint slots)
{
    ulong first = (ulong)get_global_id(0) * 4;
    for (ulong index = first; index < min(first + 4, words); index++) {
        if (slots == 0)
            table[index] = prefix_sum(index + 1, seed) - prefix_sum(index, seed);
        else
            table[index] = index % 16 == 0 && index / 16 < slots ? next_slot(index / 16, slots) * 16 : 0;
    }
}
