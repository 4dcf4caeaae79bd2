// Comparing and summing the values of a table, in integer arithmetic alone.
//
// A key is a u64 in the order of the values: an integer with its sign bit flipped, or a float's bits, all flipped if it
// is negative and otherwise only the sign. So -0 lies just below +0, and NaNs lie beyond the infinities.

#define IB_KEY_ZERO 0x8000000000000000UL
#define IB_FLOAT_EXPONENT 0x7ff0000000000000UL

enum { IB_LESS = 1, IB_EQUAL = 2, IB_GREATER = 4, IB_UNORDERED = 8 };

IB_FN u64 ib_float_key(u64 bits) { return bits ^ ((u64)((i64)bits >> 63) | IB_KEY_ZERO); }
IB_FN u64 ib_float_bits(u64 key) { return key ^ ((u64)((i64)~key >> 63) | IB_KEY_ZERO); }
IB_FN u64 ib_key_magnitude(u64 key) { return ib_float_bits(key) & ~IB_KEY_ZERO; }
IB_FN b8 ib_key_is_nan(u64 key) { return (b8)(ib_key_magnitude(key) > IB_FLOAT_EXPONENT); }
IB_FN b8 ib_key_is_finite(u64 key) { return (b8)(ib_key_magnitude(key) < IB_FLOAT_EXPONENT); }

// A finite float's size is its significand * 2^(scale - 1074).
IB_FN i32 ib_key_scale(u64 key) {
  const i32 field = (i32)(ib_key_magnitude(key) >> 52);
  return field > 0 ? field - 1 : 0;
}
IB_FN u64 ib_key_significand(u64 key) { return ib_key_magnitude(key) - ((u64)ib_key_scale(key) << 52); }

// One key for both zeros, and one for all NaNs.
IB_FN u64 ib_canonical_key(u64 key) {
  return ib_key_is_nan(key) != 0 ? 0xfff8000000000000UL : key == IB_KEY_ZERO - 1 ? IB_KEY_ZERO : key;
}

IB_FN i32 ib_compare_keys(u64 a, u64 b) { return a < b ? (i32)IB_LESS : a == b ? (i32)IB_EQUAL : (i32)IB_GREATER; }

IB_FN i32 ib_compare_floats(u64 a, u64 b) {
  if ((ib_key_is_nan(a) | ib_key_is_nan(b)) != 0) return IB_UNORDERED;
  return ib_compare_keys(ib_canonical_key(a), ib_canonical_key(b));
}

// Exact, where converting either side to the other's type would round.
IB_FN i32 ib_compare_integer_with_float(u64 integer_key, u64 float_key) {
  if (ib_key_is_nan(float_key) != 0) return IB_UNORDERED;
  const b8 negative = (b8)(integer_key < IB_KEY_ZERO);
  if (negative != (b8)(float_key < IB_KEY_ZERO - 1)) return negative != 0 ? (i32)IB_LESS : (i32)IB_GREATER;
  const u64 size = negative != 0 ? IB_KEY_ZERO - integer_key : integer_key - IB_KEY_ZERO;
  const u64 significand = ib_key_significand(float_key);
  const i32 exponent = ib_key_scale(float_key) - 1074;
  const i32 dropped = exponent < -63 ? 63 : exponent < 0 ? -exponent : 0;
  const u64 whole = exponent > 11 ? ~(u64)0 : exponent > 0 ? significand << exponent : significand >> dropped;
  const b8 has_fraction = (b8)(significand >> dropped << dropped != significand);
  if (size == whole && has_fraction == 0) return IB_EQUAL;
  return (size <= whole) != (negative != 0) ? (i32)IB_LESS : (i32)IB_GREATER;
}

// Whether a code lies in one of `count` rising ranges, each a lowest and a highest code.
IB_FN b8 ib_in_ranges(IB_GLOBAL const u64* ranges, i32 count, u64 code) {
  i64 first = 0;
  for (i32 left = count; left > 1; left -= left / 2) first += ranges[2 * (first + left / 2)] <= code ? left / 2 : 0;
  return (b8)(code >= ranges[2 * first] && code <= ranges[2 * first + 1]);
}

IB_FN u64 ib_entry_at(IB_GLOBAL const u64* table, i32 count, u64 index) {
  return table[index < (u64)count ? index : (u64)count - 1];
}

// Of two i64: whether the high word of their product is more than the sign of the low one.
IB_FN u64 ib_product_overflows(u64 a, u64 b) {
  const u64 high = ib_multiply_high(a, b) - ((i64)a < 0 ? b : 0) - ((i64)b < 0 ? a : 0);
  return (u64)(high != (u64)((i64)(a * b) >> 63));
}

// Months count from January of the year 0, and days from 1970. Within these two functions both count from March of the
// year -400, so that nothing is negative and a leap day is the last of its year.
enum { IB_MONTHS_TO_YEAR_0 = 4798, IB_DAYS_TO_1970 = 865565, IB_DAYS_IN_400_YEARS = 146097 };

IB_FN u64 ib_first_day_of_month(u64 month) {
  const u32 years = ((u32)month + IB_MONTHS_TO_YEAR_0) / 12;
  const u32 months = ((u32)month + IB_MONTHS_TO_YEAR_0) % 12;
  return (u64)(365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5) - IB_DAYS_TO_1970;
}

IB_FN u64 ib_month_of_day(u64 day) {
  const u32 quarter_days = 4 * ((u32)day + IB_DAYS_TO_1970) + 3;
  const u32 in_century = quarter_days % IB_DAYS_IN_400_YEARS | 3;
  const u32 years = 100 * (quarter_days / IB_DAYS_IN_400_YEARS) + in_century / 1461;
  return (u64)(12 * years + (5 * (in_century % 1461 / 4) + 2) / 153) - IB_MONTHS_TO_YEAR_0;
}

// What a row adds to a sum: 32-bit digits, least significant first, for the words from `word` on.
typedef struct {
  u32 digit[5];
  i32 word;
  b8 negative;
} IbTerm;

// (high * 2^64 + low) * 2^position.
IB_FN IbTerm ib_term(u64 low, u64 high, i32 position, b8 negative) {
  const i32 shift = position & 31;
  const u64 first = low << shift;
  const u64 second = high << shift | low >> 32 >> (32 - shift);
  const IbTerm term = {
      {(u32)first, (u32)(first >> 32), (u32)second, (u32)(second >> 32), (u32)(high >> 32 >> (32 - shift))},
      position >> 5,
      negative};
  return term;
}

IB_FN IbTerm ib_code_term(u64 code) { return ib_term(code, 0, 0, 0); }
IB_FN IbTerm ib_code_square_term(u64 code) { return ib_term(code * code, ib_multiply_high(code, code), 0, 0); }

// Sums of floats count in units of the column's lowest scale, and leave out what is not finite.
IB_FN b8 ib_key_adds(u64 key) { return (b8)(ib_key_magnitude(key) - 1 < IB_FLOAT_EXPONENT - 1); }
IB_FN b8 ib_scale_within(u64 key, i32 lowest, i32 highest) {
  return (b8)(ib_key_scale(key) >= lowest && ib_key_scale(key) <= highest);
}
IB_FN IbTerm ib_float_term(u64 key, i32 lowest) {
  return ib_term(ib_key_significand(key), 0, ib_key_scale(key) - lowest, (b8)(key < IB_KEY_ZERO));
}
IB_FN IbTerm ib_float_square_term(u64 key, i32 lowest) {
  const u64 size = ib_key_significand(key);
  return ib_term(size * size, ib_multiply_high(size, size), 2 * (ib_key_scale(key) - lowest), 0);
}

// A sum is signed 32-bit words, and word k weighs 2^(32 k). Whoever adds to a word sees its old value, and passes on to
// the next what it could not hold, which this gives. So additions may be atomic, and come in any order.
IB_FN i64 ib_word_carry(i32 old, i64 amount) {
  const i64 sum = amount + old;
  return (sum - (i32)sum) >> 32;
}

IB_FN u64 ib_mix(u64 hash, u64 word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15UL;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93UL;
  return hash ^ hash >> 32;
}
