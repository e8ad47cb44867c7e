// Every PE of a job runs these tests, in step.

#include <gtest/gtest.h>

#include <railyard/host.hpp>

int main(int argc, char** argv) try {
  railyard::init();
  if (railyard::my_pe() != 0) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  railyard::finalize();
  return status;
} catch (const railyard::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
