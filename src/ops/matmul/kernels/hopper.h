// Hopper's barriers in shared memory, its tensor copy engine, and the operands of its warpgroup instructions. CUDA
// alone. Addresses are those of IB_LOCAL_ADDRESS.

struct alignas(64) IbTensorMap {
  u64 words[16];
};

// clang-format off
IB_FN void ib_start_barrier(u32 barrier, u32 arrivals) {
  IB_PTX("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

// Waits for the end of the phase with this parity. The one before the first has ended.
IB_FN void ib_await(u32 barrier, u32 parity) {
  u32 has_ended = 0;
  while (has_ended == 0) {
    IB_PTX("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
           : "=r"(has_ended) : "r"(barrier), "r"(parity) : "memory");
  }
}

IB_FN void ib_arrive(u32 barrier) { IB_PTX("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory"); }

// The phase then also waits for copies of this many bytes.
IB_FN void ib_arrive_expecting(u32 barrier, u32 bytes) {
  IB_PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

IB_FN void ib_prefetch_map(const IbTensorMap* map) { IB_PTX("prefetch.tensormap [%0];" ::"l"(map) : "memory"); }

// Beyond the edges are zeros.
IB_FN void ib_copy_box(u32 to, const IbTensorMap* map, const i32* at, u32 barrier) {
  IB_PTX("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4, %5}], [%6];"
         ::"r"(to), "l"(map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(barrier) : "memory");
}

// One tap of each window, from the window whose corner is `at` on.
IB_FN void ib_copy_windows(u32 to, const IbTensorMap* map, const i32* at, u16 right, u16 down, u32 barrier) {
  IB_PTX("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4, %5}], [%6], {%7, %8};"
         ::"r"(to), "l"(map), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(barrier), "h"(right), "h"(down) : "memory");
}
// clang-format on

// Operands lie in squares of 64 by 64 halves, whose lines of 128 bytes are swizzled in eights.
#define IB_SQUARE_BYTES 8192

// Describes the 16 steps of a slab from `step` on. The fields are the address, the distances to the next square and to
// the next eight lines, and the swizzle.
IB_FN u64 ib_operand_at(u32 slab, i32 step, b8 along_k) {
  const u32 address = (slab >> 4 & 0x3fff) + step * (along_k != 0 ? 2 : 128) / 16;
  return (u64)(address + (IB_SQUARE_BYTES / 16 << 16)) | (u64)(1024 / 16) << 32 | (u64)1 << 62;
}

// Keeps the compiler from moving a use of the totals across the asynchronous instructions.
template <int Count>
IB_FN void ib_pin(f32* totals) {
  IB_FOR(t, Count) IB_PTX("" : "+f"(totals[t])::"memory");
}

// Its NaN has every bit but the sign.
IB_FN u32 ib_round_pair(f32 first, f32 second) {
  u32 pair;
  asm("cvt.rn." IB_PTX_TYPE "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}
