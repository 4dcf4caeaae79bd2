cmake_minimum_required(VERSION 3.22)
project(mpi_consumer LANGUAGES CXX)

find_package(isobit 0.1 REQUIRED COMPONENTS mpi)
add_executable(mpi_consumer main.cpp)
target_link_libraries(mpi_consumer PRIVATE isobit::mpi)
