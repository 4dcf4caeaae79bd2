// What an exact reduction adds up, and what it makes of the totals. The host's enums mirror these values.

// Each element gives x, or x + y unrounded, or x * y unrounded.
#define IB_TERMS_SINGLE 0
#define IB_TERMS_PAIR 1
#define IB_TERMS_PRODUCT 2

#define IB_STATISTIC_SUM 0
#define IB_STATISTIC_MEAN 1
// The root of the sum; with IB_MOMENTS, of the sum of squares.
#define IB_STATISTIC_NORM 2
// These two need IB_MOMENTS.
#define IB_STATISTIC_VARIANCE 3
#define IB_STATISTIC_DEVIATION 4

typedef struct {
  i64 count;
  i64 ddof;
  i32 statistic;
  // Round to odd rather than to nearest, for a result on its way to a narrower type.
  i32 to_odd;
  // Leave every finite result to the integer path.
  i32 distrust;
} IbGoal;
