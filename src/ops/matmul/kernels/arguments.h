// What the host tells the matrix kernels.

#define IB_MAX_BATCH_AXES 6

// Where a batch of matrices lies in its buffer: an offset and strides, in elements.
typedef struct {
  i64 offset;
  i64 row;
  i64 column;
  i64 batch[IB_MAX_BATCH_AXES];
} IbMatrices;

// Each a is `rows` by `inner`, and each b `inner` by `columns`. Results are dense, in the batch's row-major order.
typedef struct {
  i64 items;
  i64 rows;
  i64 inner;
  i64 columns;
  // The batch's axes, of which there is at least one.
  i64 rank;
  i64 extent[IB_MAX_BATCH_AXES];
  IbMatrices a;
  IbMatrices b;
} IbMatrixArgs;

// Tap t of output o reads a picture at o * stride + t * dilation - before.
typedef struct {
  i64 taps;
  i64 stride;
  i64 dilation;
  i64 before;
  i64 outputs;
} IbWindowAxis;

typedef struct {
  // The channels, rounded up to a multiple of 64.
  i64 tap_elements;
  // Along a line, and across the lines.
  IbWindowAxis axis[2];
} IbWindows;

// A chain has this many steps of k. The totals of IB_PIECES_IN_SUM such pieces are added in rising order, then as many
// of those sums, and so on.
#define IB_PIECE_STEPS 4096
#define IB_PIECES_IN_SUM 256

// The rule of one kind of tensor core, for one half type. See tensor_rule.h.
typedef struct {
  i32 steps;
  i32 bits;
  i32 lowest;
  // Of the half type's normal numbers.
  i32 least_exponent;
} IbTensorRule;

// Results lie in rows of neighbouring elements, as an offset and strides say.
typedef struct {
  IbMatrixArgs args;
  i64 offset;
  i64 row;
  i64 item;
  // This many of the first rows are wanted only from the diagonal on.
  i64 triangular_rows;
  // Tiles along a column, and along a row.
  i64 down;
  i64 across;
  // What one launch does.
  i64 first_tile;
  i64 tiles;
  i64 first_piece;
  i64 pieces;
} IbProductArgs;
