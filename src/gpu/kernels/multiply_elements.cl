// A matrix product with one element a thread, for matrices that would leave a tile mostly empty. IB_INDEX is u32 where
// that can count the elements, since a GPU divides it several times faster. With IB_CONTINUES, `out` holds the
// totals of the steps before these.

IB_KERNEL ib_main(IB_GLOBAL const IB_T* a, IB_GLOBAL const IB_T* b, IB_GLOBAL IB_T* out, const IbMatrixArgs args) {
  IB_BEGIN();
  const i64 elements = args.items * args.rows * args.columns;
  for (i64 element = IB_GROUP_X * IB_GROUP + IB_THREAD; element < elements; element += IB_GROUPS_X * IB_GROUP) {
    const i64 row = (i64)((IB_INDEX)element / (IB_INDEX)args.columns);
    const i64 item = (i64)((IB_INDEX)row / (IB_INDEX)args.rows);
    const IbStarts at = ib_locate_matrices(args, item);
    out[element] = IB(ib_product_from_)(args, a + at.a + (row - item * args.rows) * args.a.row,
                                        b + at.b + (element - row * args.columns) * args.b.column,
                                        IB_CONTINUES ? out[element] : 0);
  }
}
