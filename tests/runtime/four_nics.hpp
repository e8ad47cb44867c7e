#pragma once

#include <filesystem>

#include "runtime/jobs.hpp"

namespace railyard::test {

/// For tests that CTest runs inside scripts/rdma-vm, where NIC i is nic<i>, rxe<i> and 192.0.2.<i+1>. Traffic within
/// one NIC never reaches the wire.
class FourNics : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists("/sys/class/infiniband/rxe3")) {
      GTEST_SKIP() << "run it under scripts/rdma-vm --numa 2 --nics 4";
    }
  }

  ~FourNics() override {
    for (const std::string& command : undo_) run({"sh", "-c", command});
  }

  /// Runs one shell command now, and the other after the test.
  void arrange(const std::string& command, const std::string& undo) {
    undo_.push_back(undo);
    const Outcome outcome = run({"sh", "-ec", command});
    ASSERT_EQ(outcome.status, 0) << outcome;
  }

  Outcome job(const Command& program) const { return run(under_run(2, program), variables_); }

  /// Two rails, which cross the wire.
  Variables variables_ = {{"RAILYARD_TRANSPORTS", "verbs"}, {"RAILYARD_NIC_MAP", "0=rxe0+rxe1,1=rxe2+rxe3"}};

 private:
  std::vector<std::string> undo_;
};

}  // namespace railyard::test
