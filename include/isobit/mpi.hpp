#pragma once

#include <mpi.h>

#include "isobit/communicator.hpp"

// The library isobit::mpi, which is built where CMake finds MPI. The program starts and ends MPI itself.

namespace isobit::mpi {

/// All of `ranks`, an intracommunicator, call it. A rank leaves the result without waiting for the others, at the
/// latest in `MPI_Finalize`. Throws `ValueError` unless MPI is running.
Communicator communicator(MPI_Comm ranks = MPI_COMM_WORLD);

/// `isobit::local_device`, by this process's place among those of `ranks` that share its memory. All of them call it.
Device local_device(MPI_Comm ranks = MPI_COMM_WORLD);

}  // namespace isobit::mpi
