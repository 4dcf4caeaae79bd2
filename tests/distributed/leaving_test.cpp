// Ranks that leave a communicator whose transport has only the four calls that it must have. The ranks are threads.

#include <algorithm>
#include <barrier>
#include <functional>
#include <thread>

#include "support/checks.hpp"

namespace isobit::test {
namespace {

using testing::ElementsAre;

constexpr int ranks = 3;

struct Board {
  std::barrier<> barrier{ranks};
  std::array<std::vector<std::int64_t>, ranks> posted;
};

class Threads final : public Transport {
 public:
  Threads(Board& board, int rank) : board_(board), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return ranks; }
  void add(std::span<std::int64_t> values) override { reduce(values, std::plus()); }
  void maximum(std::span<std::int64_t> values) override { reduce(values, std::ranges::max); }
  void all_gather(std::span<const std::byte> /*own*/, std::span<std::byte> /*all*/) override { FAIL(); }
  void all_to_all(std::span<const std::byte> /*sent*/, std::span<std::byte> /*received*/) override { FAIL(); }

 private:
  template <class Combine>
  void reduce(std::span<std::int64_t> values, const Combine& combine) {
    board_.posted.at(rank_).assign(values.begin(), values.end());
    board_.barrier.arrive_and_wait();
    for (const std::vector<std::int64_t>& theirs : board_.posted) {
      if (&theirs != &board_.posted.at(rank_)) std::ranges::transform(values, theirs, values.begin(), combine);
    }
    board_.barrier.arrive_and_wait();
  }

  Board& board_;
  int rank_;
};

/// The error that each rank ends with.
std::array<std::string, ranks> errors_of(const std::function<void(const Communicator&)>& job) {
  Board board;
  std::array<std::string, ranks> errors;
  std::array<std::thread, ranks> threads;
  for (int rank = 0; rank < ranks; ++rank) {
    threads.at(rank) = std::thread([&, rank] {
      try {
        job(Communicator(std::make_shared<Threads>(board, rank)));
      } catch (const std::exception& error) {
        errors.at(rank) = error.what();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return errors;
}

void count_ranks(const Communicator& world) {
  EXPECT_BITS(world.sum(ones({1}, DType::f32, Device::cpu())), float, ranks);
}

TEST(Leaving, AnExceptionBeforeAReductionReachesTheOthers) {
  const auto job = [](const Communicator& world) {
    count_ranks(world);
    if (world.rank() == 1) throw std::runtime_error("no input");
    count_ranks(world);
  };
  const std::string told = "rank 1 has left the communicator: an exception was thrown there";
  EXPECT_THAT(errors_of(job), ElementsAre(told, "no input", told));
}

TEST(Leaving, AnExceptionAfterTheLastReductionDisturbsNobody) {
  const auto job = [](const Communicator& world) {
    count_ranks(Communicator(world));
    count_ranks(world);
    if (world.rank() == 0) throw std::runtime_error("disk full");
  };
  EXPECT_THAT(errors_of(job), ElementsAre("disk full", "", ""));
}

TEST(Leaving, AnEarlyReturnClosesItForAll) {
  const auto job = [](const Communicator& world) {
    if (world.rank() == 2) return;
    EXPECT_THROW(count_ranks(world), ValueError);
    if (world.rank() == 0) count_ranks(world);
  };
  EXPECT_THAT(errors_of(job),
              ElementsAre("rank 2 has left the communicator: it has made fewer calls than the others", "", ""));
}

TEST(Leaving, TheFirstRanksReasonArrivesInWholeCharacters) {
  const std::string start(223, 'a');
  const auto job = [&](const Communicator& world) {
    if (world.rank() > 0) world.close(world.rank() == 1 ? start + "\u00e9" : std::string(300, 'z'));
    count_ranks(world);
  };
  EXPECT_THAT(errors_of(job), ElementsAre("rank 1 has left the communicator: " + start, "the communicator is closed",
                                          "the communicator is closed"));
}

}  // namespace
}  // namespace isobit::test
