// How a compressed column lies in a device's memory. Unlike the file's layout, this one may change between versions.
//
// A column's buffer is 32-bit words: an IbChunk for each block, then what those point at, then padding.
//
// Packed symbols lie in the order of their rows. Huffman codes lie in tiles of IB_TILE_ROWS rows, and row r of a tile
// belongs to bit stream r % IB_STREAMS. Word j of stream s is at (j + 1) * IB_STREAMS + s, so that threads which decode
// a stream each read neighbouring words. The tile's first IB_STREAMS words give the length of each stream in bits.
//
// A symbol stands for a code, which has the order of the values and means the same in every block: an integer less the
// column's least, the key of a float, or the position of a text in the column's dictionary.

enum {
  IB_STREAMS = 32,
  IB_STREAM_ROWS = 1024,
  IB_TILE_ROWS = IB_STREAMS * IB_STREAM_ROWS,
  // An entry of a decoding table holds the length of a Huffman code below this bit, and a symbol or its code above.
  IB_ENTRY_SHIFT = 8,
  // Zero words after packed symbols, so that a read of three words stays within the chunk.
  IB_PACKED_PADDING = 3
};

enum { IB_CHUNK_HUFFMAN = 1, IB_CHUNK_LOOKS_UP = 2, IB_CHUNK_HAS_NULLS = 4 };

// One column of one block. Places count words from the start of the buffer.
typedef struct {
  // What a packed symbol is added to, unless it is looked up.
  u64 base;
  u64 highest_symbol;
  // A code that no value of this chunk has.
  u64 null_code;
  i64 first_row;
  u32 rows;
  u32 flags;
  // The bits of a packed symbol, or of the longest Huffman code.
  u32 width;
  u32 decoding_table;
  // A u64 code for each symbol.
  u32 lookup;
  // The packed symbols, or the place of each tile.
  u32 data;
} IbChunk;

// The words that start a scan's state. Its constants follow.
enum { IB_STATE_FAULT = 0, IB_STATE_FULL = 1, IB_STATE_FAILURE = 2, IB_STATE_CONSTANTS = 3 };

enum { IB_MAX_SCAN_COLUMNS = 64 };

// What a scan reports for a chunk whose data contradict its head. The earliest block has the highest mark.
IB_FN i32 ib_fault_mark(i64 block, i32 column) { return 0x7fffffff - ((i32)block * IB_MAX_SCAN_COLUMNS + column); }
