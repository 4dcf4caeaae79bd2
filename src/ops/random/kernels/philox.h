// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).

// Generic files name this one once for each of their types.
#ifndef IB_PHILOX_H
#define IB_PHILOX_H

// The last word of the counter. Each use of a key has its own, so that no two see the same bits.
#define IB_PURPOSE_BITS 0
#define IB_PURPOSE_UNIFORM 1
#define IB_PURPOSE_NORMAL 2
#define IB_PURPOSE_EXPONENTIAL 3
#define IB_PURPOSE_INTEGERS 4
#define IB_PURPOSE_SPLIT 5

typedef struct {
  u32 word0;
  u32 word1;
  u32 word2;
  u32 word3;
} IbBlock;

// The halves of a product. NVIDIA's compilers would otherwise multiply in 64 bits, or twice.
#ifdef __OPENCL_VERSION__
#define IB_HIGH_WORD(a, b) mul_hi(a, b)
#define IB_LOW_WORD(a, b) ((a) * (b))
#elif defined(__CUDA_ARCH__)
#define IB_HIGH_WORD(a, b) __umulhi(a, b)
#define IB_LOW_WORD(a, b) ((a) * (b))
#else
#define IB_HIGH_WORD(a, b) (u32)((u64)(a) * (b) >> 32)
#define IB_LOW_WORD(a, b) (u32)((u64)(a) * (b))
#endif

#define IB_PHILOX_ROUNDS 10
#define IB_PHILOX_FIRST_FACTOR 0xd2511f53U
#define IB_PHILOX_THIRD_FACTOR 0xcd9e8d57U
#define IB_PHILOX_LOW_KEY(key, step) ((u32)(key) + (step) * 0x9e3779b9U)
#define IB_PHILOX_HIGH_KEY(key, step) ((u32)((key) >> 32) + (step) * 0xbb67ae85U)

// The block whose counter is (low half of number, high half, attempt, purpose).
IB_FN IbBlock ib_philox(u64 key, u64 number, u32 attempt, u32 purpose) {
  IbBlock block = {(u32)number, (u32)(number >> 32), attempt, purpose};
  IB_UNROLL
  for (u32 step = 0; step < IB_PHILOX_ROUNDS; ++step) {
    const IbBlock before = block;
    block.word0 = IB_HIGH_WORD(before.word2, IB_PHILOX_THIRD_FACTOR) ^ before.word1 ^ IB_PHILOX_LOW_KEY(key, step);
    block.word1 = IB_LOW_WORD(before.word2, IB_PHILOX_THIRD_FACTOR);
    block.word2 = IB_HIGH_WORD(before.word0, IB_PHILOX_FIRST_FACTOR) ^ before.word3 ^ IB_PHILOX_HIGH_KEY(key, step);
    block.word3 = IB_LOW_WORD(before.word0, IB_PHILOX_FIRST_FACTOR);
  }
  return block;
}

IB_FN u32 ib_block_word_u32(IbBlock block, u32 lane) {
  const u32 low = (lane & 1) != 0 ? block.word1 : block.word0;
  const u32 high = (lane & 1) != 0 ? block.word3 : block.word2;
  return (lane & 2) != 0 ? high : low;
}

IB_FN u64 ib_block_word_u64(IbBlock block, u32 lane) {
  return (u64)(lane != 0 ? block.word3 : block.word1) << 32 | (lane != 0 ? block.word2 : block.word0);
}

#endif
