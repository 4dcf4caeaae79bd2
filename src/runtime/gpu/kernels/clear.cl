// One group sets some words to 0.

#define IB_RESIDENT 0

typedef struct {
  i64 count;
} IbClearing;

IB_KERNEL ib_main(IB_GLOBAL i64* words, const IbClearing args) {
  IB_BEGIN();
  for (i64 at = IB_THREAD; at < args.count; at += IB_GROUP) words[at] = 0;
}
