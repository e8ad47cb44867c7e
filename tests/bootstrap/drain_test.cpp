#include "bootstrap/mpi/drain.hpp"

#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "base/file_descriptor.hpp"

namespace railyard::bootstrap {
namespace {

class PipeWithOneByte : public testing::Test {
 protected:
  void SetUp() override {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    reader_ = FileDescriptor(ends[0]);
    writer_ = FileDescriptor(ends[1]);
    ASSERT_EQ(write(writer_.get(), "x", 1), 1);
  }

  int unread() const {
    int bytes = -1;
    ioctl(reader_.get(), FIONREAD, &bytes);
    return bytes;
  }

  FileDescriptor reader_;
  FileDescriptor writer_;
};

TEST_F(PipeWithOneByte, IsDrainedOnceASlowReaderHasTakenIt) {
  const std::jthread launcher([this] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    char byte = 0;
    EXPECT_EQ(read(reader_.get(), &byte, 1), 1);
  });
  drain_pipe(writer_.get(), Seconds(60));
  EXPECT_EQ(unread(), 0);
}

TEST_F(PipeWithOneByte, IsGivenUpOnIfNobodyReads) {
  drain_pipe(writer_.get(), Seconds(0.01));
  EXPECT_EQ(unread(), 1);
}

}  // namespace
}  // namespace railyard::bootstrap
