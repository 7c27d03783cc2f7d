//! OpenCL C for the cures that are timed. Results files store it, and the card recommends it.

pub const PLAIN: &str = "__global uint *table";
pub const RESTRICT: &str = "__global const uint *restrict table";
pub const AS_CONSTANT: &str = "__constant uint *table";
pub const AS_IMAGE: &str = "read_only image1d_buffer_t table\nuint value = read_imageui(table, index).x;";
pub const REPLICATE: &str = "// The table holds a copy for each work-group, 128 bytes apart.\n\
    uint value = table[get_group_id(0) * 32 + index];";
pub const SHARE: &str = "__local uint shared[16];  // As timed: 16 values for each pair of barriers.\n\
    barrier(CLK_LOCAL_MEM_FENCE);\n\
    if (get_local_id(0) == 0) for (int k = 0; k < 16; k++) shared[k] = table[index[k]];\n\
    barrier(CLK_LOCAL_MEM_FENCE);  // Now every work-item reads shared[k].";
pub const BROADCAST: &str = "uint value = 0;\nif (get_sub_group_local_id() == 0) value = table[index];\n\
    value = sub_group_broadcast(value, 0);";
pub const STAGGER: &str = "// Each work-group starts 256 bytes further along its row.\n\
    uint value = table[row * row_words + (column + get_group_id(0) * 64) % row_words];";
pub const PAD: &str =
    "// Allocate each row 256 bytes longer.\nuint value = table[row * (row_words + 64) + column];";
pub const PAD_COPRIME: &str = "// `blocks` covers a row, and shares no factor with the number of channels.\n\
    uint value = table[row * blocks * words_in_block + column];";
