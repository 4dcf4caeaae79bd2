// What both directions of colour conversion are told. An item is a run of samples in one row.

enum { IB_YUV_LONGEST_RUN = 512 };

typedef struct {
  // Of the input in its buffer.
  i64 offset;
  i64 width;
  i64 height;
  i64 chroma_width;
  i64 chroma_height;
  // Where the first Cb and Cr lie in a frame, and the bytes from one to the next.
  i64 cb;
  i64 cr;
  i64 chroma_step;
  // 1 if chroma has half the columns, or rows; else 0.
  i64 halved_x;
  i64 halved_y;
  // 1 if chroma lies between two columns, or rows; 0 if on the first.
  i64 between_x;
  i64 between_y;
  i64 frame_bytes;
  i64 run;
  i64 runs_per_row;
} IbYuvFrames;

// Adds a constant and divides. The multiplier and shift give the exact quotient of any numerator below 2^63.
typedef struct {
  i64 addend;
  u64 multiplier;
  i64 shift;
} IbYuvScale;

// The weights of Y in all, of Cr in red, of Cb and Cr in green, and of Cb in blue. Chroma enters in sixteenths, less
// 128.
typedef struct {
  IbYuvFrames frames;
  i64 luma;
  i64 cr_in_red;
  i64 cb_in_green;
  i64 cr_in_green;
  i64 cb_in_blue;
  IbYuvScale scale;
} IbToRgbArgs;

typedef struct {
  i64 red;
  i64 green;
  i64 blue;
  IbYuvScale scale;
} IbYuvFormula;

typedef struct {
  IbYuvFrames frames;
  // The bytes from pixel to pixel, and from red to green to blue: 0 for grey.
  i64 pixel_step;
  i64 channel_step;
  IbYuvFormula luma;
  // These take sixteenths.
  IbYuvFormula cb;
  IbYuvFormula cr;
} IbToYuvArgs;
