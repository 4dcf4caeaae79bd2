// What the host tells the kernels of attention.

// Where an array of (samples, heads of the keys, heads that share them, rows, columns) lies, in elements.
typedef struct {
  i64 offset;
  i64 sample;
  i64 head;
  i64 sharer;
  i64 row;
  // Only a mask's can be other than 1.
  i64 column;
} IbHeads;

typedef struct {
  i64 heads;
  i64 sharers;
  i64 all_heads;
  i64 queries;
  i64 keys;
  // Of one head's own rows.
  i64 blocks;
  // So many heads are in work together, whose rows then stay in the cache.
  i64 band;
  IbHeads query;
  IbHeads key;
  IbHeads value;
  IbHeads gradient;
  IbHeads mask;
  IbHeads results;
  // The bits of two f32, and what decides dropout.
  i64 scale;
  i64 keeping_scale;
  i64 dropout_key;
  i64 threshold;
} IbAttendArgs;

// What a kernel computes.
#define IB_OF_OUTPUT 0
#define IB_OF_QUERIES 1
#define IB_OF_KEYS 2

// The queries or keys of a causal block. It is fixed, since it decides which infinite values meet a weight of 0.
#define IB_CAUSAL_SPAN 256
// The other rows that a group takes in one turn.
#define IB_TURN 64
