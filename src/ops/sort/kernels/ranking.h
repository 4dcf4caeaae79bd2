// Orders a tile by one digit, and keeps equal ones in their order. A team of neighbouring threads has IB_DEPTH rows of
// the tile, each with an element for every thread.

#define IB_TEAM (IB_GROUP < 32 ? IB_GROUP : 32)
#define IB_TEAMS (IB_GROUP / IB_TEAM)
#define IB_SLOT(k) (IB_THREAD / IB_TEAM * (IB_TEAM * IB_DEPTH) + IB_THREAD % IB_TEAM + (k) * IB_TEAM)

typedef struct {
  // First how often each team has met each digit, and then where its first of them goes.
  u16 teams[IB_TEAMS][256];
  IbCounts digits;
} IbRanking;

// A word for each digit of each team, which may share its memory with the ordered tile.
#define IB_MARK_WORDS (IB_TEAMS * 256)

#ifdef IB_SHUFFLE_WIDTH
#define IB_TEAM_BARRIER() __syncwarp(IB_WHOLE_WARP)
#else
#define IB_TEAM_BARRIER() IB_BARRIER()
#endif

// Replaces each digit by its place in the tile. Afterwards `teams[0]` says where each digit starts, and
// `digits` how many there are. A barrier must come before the next call.
IB_FN void ib_rank_digits(IB_LOCAL IbRanking* ranking, IB_LOCAL i32* marks, u32* digits) {
  marks += IB_THREAD / IB_TEAM * 256;
  IB_LOCAL u16* met = ranking->teams[IB_THREAD / IB_TEAM];
  const i32 lane = IB_THREAD % IB_TEAM;
  for (i32 k = 0; k < 256 / IB_TEAM; ++k) {
    met[lane + k * IB_TEAM] = 0;
    marks[lane + k * IB_TEAM] = 0;
  }
  IB_TEAM_BARRIER();
  IB_FOR_DEPTH(k) {
    // Each thread marks its digit, and so finds the others that have it.
    IB_FETCH_OR_32(marks + digits[k], (i32)(1U << lane));
    IB_TEAM_BARRIER();
    const u32 peers = (u32)marks[digits[k]];
    const u32 rank = met[digits[k]] + ib_count_ones(peers & ((1U << lane) - 1));
    IB_TEAM_BARRIER();
    if (peers >> lane == 1) {
      met[digits[k]] = (u16)(rank + 1);
      marks[digits[k]] = 0;
    }
    IB_TEAM_BARRIER();
    digits[k] |= rank << 8;
  }
  IB_BARRIER();
  IB_FOR_COUNTS(digit) {
    u32 total = 0;
    for (i32 team = 0; team < IB_TEAMS; ++team) total += ranking->teams[team][digit];
    ranking->digits.counts[digit] = total;
  }
  ib_total_counts(&ranking->digits);
  IB_FOR_COUNTS(digit) {
    u32 place = ib_counts_before(&ranking->digits, digit);
    for (i32 team = 0; team < IB_TEAMS; ++team) {
      const u32 count = ranking->teams[team][digit];
      ranking->teams[team][digit] = (u16)place;
      place += count;
    }
  }
  IB_BARRIER();
  IB_FOR_DEPTH(k) digits[k] = met[digits[k] & 255] + (digits[k] >> 8);
}
