#include "devices/local_device.hpp"

#include <map>

#include "support/checks.hpp"

namespace isobit::test {
namespace {

using Variables = std::map<std::string, std::string>;

std::string choose(std::optional<int> rank, const Variables& variables, int cuda_gpus, int opencl_gpus = 0) {
  const auto variable = [&](const char* name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  };
  return local_device_name(rank,
                           {variable, [=](std::string_view api) { return api == "cuda" ? cuda_gpus : opencl_gpus; }});
}

TEST(LocalDevice, RanksTakeTurnsAtTheGpus) {
  EXPECT_EQ(choose(1, {}, 4, 4), "cuda:1");
  EXPECT_EQ(choose(6, {}, 4), "cuda:2");
  EXPECT_EQ(choose(3, {}, 0, 2), "opencl:1");
  EXPECT_EQ(choose(3, {}, 0), "cpu");
}

TEST(LocalDevice, TheInnermostLauncherGivesTheRank) {
  EXPECT_EQ(choose({}, {}, 4), "cuda:0");
  EXPECT_EQ(choose({}, {{"SLURM_LOCALID", "3"}}, 4), "cuda:3");
  EXPECT_EQ(choose({}, {{"SLURM_LOCALID", "0"}, {"OMPI_COMM_WORLD_LOCAL_RANK", "2"}}, 4), "cuda:2");
  EXPECT_EQ(choose({}, {{"MPI_LOCALRANKID", "0"}, {"LOCAL_RANK", "1"}}, 4), "cuda:1");
  EXPECT_EQ(choose(2, {{"LOCAL_RANK", "1"}}, 4), "cuda:2");
}

TEST(LocalDevice, StaysWithinSlurmsAllocation) {
  // With neither a mask nor a cgroup, all eight are in sight.
  EXPECT_EQ(choose(0, {{"SLURM_JOB_GPUS", "2,5"}}, 8), "cuda:2");
  EXPECT_EQ(choose(3, {{"SLURM_JOB_GPUS", "2,5"}}, 8), "cuda:5");
  EXPECT_EQ(choose(0, {{"SLURM_JOB_GPUS", "2,5"}, {"SLURM_STEP_GPUS", "5"}}, 8), "cuda:5");
  // With either, they are numbered afresh.
  EXPECT_EQ(choose(1, {{"SLURM_JOB_GPUS", "2,5"}}, 2), "cuda:1");
  EXPECT_EQ(choose(0, {{"SLURM_STEP_GPUS", "1"}, {"CUDA_VISIBLE_DEVICES", "1,3"}}, 2), "cuda:0");
  EXPECT_EQ(choose(3, {{"SLURM_STEP_GPUS", "0,1,2,3"}, {"CUDA_VISIBLE_DEVICES", "3"}}, 1), "cuda:0");
  EXPECT_EQ(choose(1, {{"SLURM_STEP_GPUS", "1,2"}, {"ROCR_VISIBLE_DEVICES", "0,1,2"}}, 0, 3), "opencl:1");
}

TEST(LocalDevice, ObeysTheChosenDevice) {
  EXPECT_EQ(choose(1, {{"ISOBIT_DEVICE", "cpu"}}, 4), "cpu");
  EXPECT_EQ(choose(1, {{"ISOBIT_DEVICE", "cuda:3"}}, 4), "cuda:3");
  EXPECT_EQ(choose(1, {{"ISOBIT_DEVICE", "opencl"}}, 4, 4), "opencl:1");
  EXPECT_EQ(choose(1, {{"ISOBIT_DEVICE", "auto"}}, 4), "cuda:1");
  // Opening it then says why there is none.
  EXPECT_EQ(choose(1, {{"ISOBIT_DEVICE", "cuda"}}, 0, 4), "cuda");
}

TEST(LocalDevice, MistakesNameTheirCause) {
  EXPECT_ERROR(choose(-1, {}, 4), ValueError, "negative");
  EXPECT_ERROR(choose({}, {{"LOCAL_RANK", "one"}}, 4), ValueError, "LOCAL_RANK");
  EXPECT_ERROR(choose(0, {{"SLURM_JOB_GPUS", "1,"}}, 4), ValueError, "SLURM_JOB_GPUS");
}

}  // namespace
}  // namespace isobit::test
