// Calls into both libraries and MPI, without a launcher.

#include <iostream>
#include <isobit/error.hpp>
#include <isobit/mpi.hpp>

int main() {
  try {
    return isobit::mpi::communicator().size();
  } catch (const isobit::ValueError& error) {
    std::cout << error.what() << '\n';
  }
}
