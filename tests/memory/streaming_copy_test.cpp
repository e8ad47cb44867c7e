#include "memory/streaming_copy.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

namespace railyard {
namespace {

TEST(StreamingCopy, EqualsMemmoveAtEveryAlignmentAndOverlap) {
  std::vector<unsigned char> before(1024);
  for (std::size_t i = 0; i < before.size(); ++i) before[i] = static_cast<unsigned char>(i % 251);
  for (const std::size_t bytes : {0, 1, 63, 64, 65, 128, 300}) {
    for (std::size_t to = 0; to + bytes <= before.size(); ++to) {
      std::vector<unsigned char> wanted = before;
      std::vector<unsigned char> copied = before;
      std::memmove(wanted.data() + to, &wanted[357], bytes);
      streaming_copy(copied.data() + to, &copied[357], bytes);
      ASSERT_EQ(copied, wanted) << bytes << " bytes to " << to;
    }
  }
}

}  // namespace
}  // namespace railyard
