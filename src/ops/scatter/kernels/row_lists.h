// The args.steps rows of the values, listed by which of the args.count rows of the result they go to. The lists lie
// side by side in any order, as do the rows in each: an exact sum does not depend on that.

// How many places in the lists are taken.
#define IB_LISTED(lists) (lists)[0]
#define IB_LENGTH(lists, target) (lists)[1 + (target)]
// Where a list ends. Until it is filled, where it starts.
#define IB_END(lists, target) (lists)[1 + args.count + (target)]
#define IB_SOURCE(lists, place) (lists)[1 + 2 * args.count + (place)]
