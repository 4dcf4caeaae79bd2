#include "isobit/mpi.hpp"

#include <array>
#include <string>

#include "isobit/error.hpp"

namespace isobit::mpi {
namespace {

/// MPI ends the program instead, unless the communicator's error handler returns.
void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(std::string(call) + ": " + std::string(text.data(), length));
}

void check_usable(const std::string& caller, MPI_Comm ranks) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) throw ValueError(caller + ": call it between MPI_Init and MPI_Finalize");
  if (ranks == MPI_COMM_NULL) throw ValueError(caller + ": the communicator is MPI_COMM_NULL");
  int is_between_groups = 0;
  check(MPI_Comm_test_inter(ranks, &is_between_groups), "MPI_Comm_test_inter");
  if (is_between_groups != 0) throw ValueError(caller + ": an intercommunicator will not do; use MPI_Intercomm_merge");
}

/// It makes collective calls alone, which MPI keeps apart from the program's messages, so it needs no duplicate.
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm ranks) : ranks_(ranks) {
    check(MPI_Comm_rank(ranks_, &rank_), "MPI_Comm_rank");
    check(MPI_Comm_size(ranks_, &size_), "MPI_Comm_size");
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void add(std::span<std::int64_t> values) override { reduce(values, MPI_SUM); }
  void maximum(std::span<std::int64_t> values) override { reduce(values, MPI_MAX); }

  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const auto block = static_cast<int>(own.size());
    check(MPI_Allgather(own.data(), block, MPI_BYTE, all.data(), block, MPI_BYTE, ranks_), "MPI_Allgather");
  }

  void all_to_all(std::span<const std::byte> sent, std::span<std::byte> received) override {
    const int block = static_cast<int>(sent.size()) / size_;
    check(MPI_Alltoall(sent.data(), block, MPI_BYTE, received.data(), block, MPI_BYTE, ranks_), "MPI_Alltoall");
  }

 private:
  void reduce(std::span<std::int64_t> values, MPI_Op operation) {
    check(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, operation, ranks_),
          "MPI_Allreduce");
  }

  MPI_Comm ranks_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace

Communicator communicator(MPI_Comm ranks) {
  check_usable("mpi::communicator", ranks);
  return Communicator(std::make_shared<MpiTransport>(ranks));
}

Device local_device(MPI_Comm ranks) {
  check_usable("mpi::local_device", ranks);
  MPI_Comm neighbours = MPI_COMM_NULL;
  check(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours), "MPI_Comm_split_type");
  int local_rank = 0;
  const int status = MPI_Comm_rank(neighbours, &local_rank);
  MPI_Comm_free(&neighbours);
  check(status, "MPI_Comm_rank");
  return isobit::local_device(local_rank);
}

}  // namespace isobit::mpi
