// Writes a table: random words, or with `slots` the links of a pointer chase.
// A work-item writes 16 words, so that a table of 256 GiB needs no 64-bit integer.

uint next_slot(uint slot, uint slots)
{
    uint mask = slots > 1 ? 0xFFFFFFFFu >> clz(slots - 1) : 0;
    do
        slot = (slot * 747796405u + 2891336453u) & mask;
    while (slot >= slots);
    return slot;
}

// The hashes of the indices of a line's 16 words.
uint16 hashes(uint line, uint seed)
{
    uint16 low = line * 16 + (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    uint16 x = (low ^ seed) + (line >> 28) * 0x9E3779B1u;
    SCRAMBLE(x);
    return x;
}

__kernel void fill_table(__global uint *table, uint last_line, uint words_in_last, uint seed, uint slots)
{
    uint line = get_global_id(0);
    if (line > last_line)
        return;
    uint16 words = 0;
    if (slots == 0) {
        uint16 next = hashes(line + 1, seed);
        uint16 sums = next - hashes(line, seed);
        words = (uint16)(sums.s12345678, sums.s9abc, sums.sdef, hashes(line + 2, seed).s0 - next.s0) - sums;
    } else if (line < slots) {
        words.s0 = next_slot(line, slots) * 16;
    }
    if (line < last_line || words_in_last == 16) {
        ((__global uint16 *)table)[line] = words;
    } else {
        uint last[16];
        vstore16(words, 0, last);
        for (uint word = 0; word < words_in_last; word++)
            table[(size_t)line * 16 + word] = last[word];
    }
}
