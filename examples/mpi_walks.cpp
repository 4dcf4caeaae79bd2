// Random walks with drag, shared among MPI ranks. Each step feeds a mean over all ranks back into every walker, so one
// differing bit would spread. Yet the output is the same for any number of ranks and any devices:
//
//   mpirun -n 4 isobit_mpi_walks

#include <cstdint>
#include <exception>
#include <iostream>
#include <isobit/isobit.hpp>
#include <isobit/mpi.hpp>

namespace ib = isobit;

namespace {

constexpr std::int64_t walkers = 100'003;
constexpr int steps = 20;

void simulate() {
  const ib::Communicator world = ib::mpi::communicator();
  const ib::Device device = ib::mpi::local_device();
  const ib::Slice own{walkers * world.rank() / world.size(), walkers * (world.rank() + 1) / world.size()};
  // A rank names the whole random array, and computes only its own slice of it.
  const auto kicks = [&](int step) {
    return ib::slice(ib::normal(ib::Key(7).child(step), {walkers, 3}, ib::DType::f32, {}, device), {own});
  };

  ib::Array positions = kicks(0);
  for (int step = 1; step <= steps; ++step) {
    const ib::Array centre = world.mean(positions, 0);
    positions = ib::eval(positions + 0.1 * (centre - positions) + kicks(step));
  }

  const ib::Array centre = world.mean(positions, 0);
  const ib::Array spread = world.stddev(positions, 0);
  if (world.rank() != 0) return;
  std::cout << "centre " << ib::to_string(centre) << "\nspread " << ib::to_string(spread) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = 0;
  try {
    simulate();
  } catch (const std::exception& error) {
    // The other ranks get an error too, from their next reduction.
    std::cerr << error.what() << '\n';
    status = 1;
  }
  MPI_Finalize();
  return status;
}
