// Operations spelled alike for every IB_T.

IB_FN b8 IB(ib_equal_)(IB_T a, IB_T b) { return (b8)(a == b); }
IB_FN b8 IB(ib_not_equal_)(IB_T a, IB_T b) { return (b8)(a != b); }
IB_FN b8 IB(ib_less_)(IB_T a, IB_T b) { return (b8)(a < b); }
IB_FN b8 IB(ib_less_equal_)(IB_T a, IB_T b) { return (b8)(a <= b); }
IB_FN b8 IB(ib_greater_)(IB_T a, IB_T b) { return (b8)(a > b); }
IB_FN b8 IB(ib_greater_equal_)(IB_T a, IB_T b) { return (b8)(a >= b); }
IB_FN IB_T IB(ib_where_)(b8 condition, IB_T a, IB_T b) { return condition != 0 ? a : b; }
