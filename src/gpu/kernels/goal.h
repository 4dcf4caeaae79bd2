// The goal of one output. With IB_COUNTED, each has its own count.

IB_FN IbGoal ib_goal(IbArgs args, IB_GLOBAL const i64* counts, i64 output) {
  const IbGoal goal = {IB_COUNTED ? counts[output] : args.count, args.ddof, IB_STATISTIC, IB_TO_ODD, IB_DISTRUST};
  return goal;
}
