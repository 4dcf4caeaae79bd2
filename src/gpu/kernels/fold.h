// A reducer that applies IB_COMBINE, an associative and commutative operation on IB_INPUT with identity IB_IDENTITY.

typedef IB_INPUT IbState;
typedef IB_INPUT IbResult;

IB_FN IbState ib_start(void) { return IB_IDENTITY; }
IB_FN IbState ib_merge(IbState state, IbState other) { return IB_COMBINE(state, other); }
IB_FN IbState ib_accumulate(IbState state, IB_INPUT x, IB_INPUT unused) { return IB_COMBINE(state, x); }
IB_FN IbResult ib_finish(IbState state, IbGoal goal) { return IB_CANONICAL(state); }
