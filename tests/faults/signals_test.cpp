#include <gtest/gtest.h>

#include <csignal>
#include <tuple>

#include "io/removed_if_killed.hpp"

namespace isobit::test {
namespace {

TEST(RemovedIfKilled, TouchesOnlyTheSignalsThatNobodyHandlesAndRestoresThem) {
  const auto handler_of = [](int signal) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    return action.sa_handler;
  };
  const auto hangup = std::signal(SIGHUP, SIG_IGN);
  const auto terminate = std::signal(SIGTERM, SIG_DFL);
  {
    const RemovedIfKilled first("a");
    std::ignore = RemovedIfKilled("b");
    EXPECT_EQ(handler_of(SIGHUP), SIG_IGN);
    EXPECT_NE(handler_of(SIGTERM), SIG_DFL);
  }
  EXPECT_EQ(std::signal(SIGHUP, hangup), SIG_IGN);
  EXPECT_EQ(std::signal(SIGTERM, terminate), SIG_DFL);
}

}  // namespace
}  // namespace isobit::test
