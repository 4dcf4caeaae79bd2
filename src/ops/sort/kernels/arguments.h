// The arguments of all the kernels that sort and select. Line l starts at offset + l / width * length * width +
// l % width, and its elements are `width` apart. What a kernel writes lies line by line.

// Parts whose counts are also added up together.
#define IB_PARTS_IN_BAND 32

typedef struct {
  i64 offset;
  i64 lines;
  i64 length;
  i64 width;
  // The ranks to write.
  i64 first;
  i64 count;
  // Of the digit in the key.
  i64 shift;
  // A long line is cut into parts of whole tiles.
  i64 parts;
  i64 part_length;
  // Where this pass's counts of bands start.
  i64 bands_offset;
  i64 lines_in_tile;
  // In the buffers of positions, or -1: they are then the places in the line, and the result's i64.
  i64 read_positions;
  i64 written_positions;
} IbSortArgs;
