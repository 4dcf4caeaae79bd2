// The steps of a matrix product. IB_T is a float type, u32 or u64, and IB_IS_FLOAT says which.

#if IB_IS_FLOAT
IB_FN IB_T IB(ib_product_step_)(IB_T a, IB_T b, IB_T total) { return IB(ib_fma_)(a, b, total); }
IB_FN IB_T IB(ib_product_result_)(IB_T total) { return IB(ib_canonical_)(total); }
#else
IB_FN IB_T IB(ib_product_step_)(IB_T a, IB_T b, IB_T total) { return a * b + total; }
IB_FN IB_T IB(ib_product_result_)(IB_T total) { return total; }
#endif

// A listed operand has tables of places instead of strides: see ProductJob::Listing.
#define IB_LISTED_a 0
#if IB_LISTED_b
#define IB_LISTS IB_GLOBAL const i32 *step_places, IB_GLOBAL const i32 *lane_places,
#else
#define IB_LISTS
#endif
#define IB_OPERANDS IB_GLOBAL const IB_TYPE_a *a, IB_GLOBAL const IB_TYPE_b *b, IB_LISTS
