// Has redo.cl take plain marks for its results, and leave its limbs even where one group has the whole of an output.

#define IbResult i64
IB_FN b8 ib_is_unsure(i64 mark) { return (b8)(mark != 0); }

#undef IB_SPLIT
#define IB_SPLIT 1
