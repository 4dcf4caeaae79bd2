// What a GPU's kernels do with a product's totals. They round them to IB_RESULT, and deliver IB_RESULT_VECTOR
// neighbours at a time: to memory, or if IB_FED is defined, as that input of a fused program.
// Needs: ops/matmul/kernels/neighbours.h

#define IB_RESULT_IS_HALF (IB_OF(IB_WIDTH_, IB_RESULT) == 16)
#if IB_RESULT_IS_HALF
#define IB_ROUND_TOTAL IB_OF(ib_from_f32_, IB_RESULT)
#else
#define IB_ROUND_TOTAL IB(ib_product_result_)
#endif

IB_NEIGHBOURS(IbResults, IB_RESULT, IB_RESULT_VECTOR);

#ifdef IB_FED
#define IB_DESTINATIONS IB_INPUTS IB_OUTPUTS
#define IB_PASS_DESTINATIONS IB_PASS_INPUTS IB_PASS_OUTPUTS
typedef struct {
  IbProductArgs product;
  IbArgs program;
} IbGiven;

IB_FN void ib_deliver(IB_DESTINATIONS IbGiven given, i64 at, IbResults results) {
  const i64 item = (i64)((u64)at / IB_RESULT_VECTOR);
  IbLoaded loaded = ib_load(IB_PASS_INPUTS given.program, ib_locate_item(given.program, item));
  IB_FOR(e, IB_RESULT_VECTOR) loaded.IB_FED[e] = results.value[e];
  ib_store(IB_PASS_OUTPUTS given.program, loaded, item);
}
#else
#define IB_DESTINATIONS IB_GLOBAL IbResults *out,
#define IB_PASS_DESTINATIONS out,
typedef struct {
  IbProductArgs product;
} IbGiven;

IB_FN void ib_deliver(IB_DESTINATIONS IbGiven given, i64 at, IbResults results) {
  out[(u64)at / IB_RESULT_VECTOR].whole = results.whole;
}
#endif
