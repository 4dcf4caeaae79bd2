// An unsigned key that orders the elements of any type as `sort` does.

// `sign` is the sign bit, or 0 for an unsigned type. `infinity` is its bits, or 0 for an integer type. NaN has every
// bit.
#define IB_SORT_KEY(bits, sign, infinity)                         \
  ((infinity) == 0                        ? (bits) ^ (sign)       \
   : ((bits) & ((sign) - 1)) > (infinity) ? (sign) + ((sign) - 1) \
                                          : (bits) ^ (((bits) & (sign)) != 0 ? (sign) + ((sign) - 1) : (sign)))
