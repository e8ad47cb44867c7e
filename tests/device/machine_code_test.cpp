// Reads what the GPU compilers make of probe_kernels.cpp.

#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "support/process.hpp"

namespace railyard {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::Not;
using Code = std::vector<std::string>;

bool matches(const std::string& line, const std::string& pattern) {
  return testing::Matches(ContainsRegex(pattern))(line);
}

/// Instructions and labels, without addresses, comments and directives.
Code read_listing(const std::string& text) {
  Code code;
  for (std::string_view line : split(text, "\n")) {
    if (line.starts_with("/*")) line = trim(line.substr(line.find("*/") + 2));
    line = trim(line.substr(0, line.find(';')));
    const bool is_noise = line.empty() || line.starts_with("//") || (line[0] == '.' && !line.starts_with(".L"));
    if (!is_noise) code.emplace_back(line);
  }
  return code;
}

/// What the vendors call the same things.
struct Dialect {
  std::string architecture;
  std::string wide_load;
  std::string wide_store;
  std::string store;
  std::string word_store;
  std::string pair_store;
  std::string system_release;
  std::string system_acquire;
  std::string system_load;
  std::string atomic;
  std::string stack;
  std::string exit;
};

const Dialect kSm90{.architecture = "sm_90",
                    .wide_load = "LDG.E.128",
                    .wide_store = "STG.E.128",
                    .store = "STG?\\.E",
                    .word_store = "STG?\\.E\\.64\\.STRONG\\.SYS",
                    .pair_store = "STG\\.E\\.128\\.STRONG\\.SYS",
                    .system_release = "MEMBAR\\.(ALL|SC)\\.SYS",
                    .system_acquire = "CCTL.IVALL",
                    .system_load = "LDG.E.*STRONG.SYS",
                    .atomic = "(ATOM|RED)G?\\.",
                    .stack = "(^| )(STL|LDL)",
                    .exit = "EXIT"};

const Dialect kGfx90a{.architecture = "gfx90a",
                      .wide_load = "global_load_dwordx4",
                      .wide_store = "global_store_dwordx4",
                      .store = "(global|flat)_store",
                      .word_store = "global_store_dwordx2",
                      .pair_store = "global_store_dwordx4",
                      .system_release = "buffer_wbl2",
                      .system_acquire = "buffer_invl2",
                      .system_load = "global_load.* glc",
                      .atomic = "_atomic_",
                      .stack = "scratch_(load|store)|buffer_(load|store)|v_writelane|v_accvgpr",
                      .exit = "s_endpgm"};

Dialect like_gfx942(const std::string& architecture) {
  Dialect dialect = kGfx90a;
  dialect.architecture = architecture;
  dialect.pair_store += ".* sc0 sc1";
  dialect.word_store += ".* sc0 sc1";
  dialect.system_release = "buffer_wbl2 sc0 sc1";
  dialect.system_acquire = "buffer_inv sc0 sc1";
  dialect.system_load = "global_load.* sc0 sc1";
  return dialect;
}

void PrintTo(const Dialect& dialect, std::ostream* stream) { *stream << dialect.architecture; }

class MachineCode : public testing::TestWithParam<Dialect> {
 protected:
  void SetUp() override {
    const std::string path = test::build_path("tests/device/" + GetParam().architecture + ".s");
    if (!std::filesystem::exists(path)) {
      GTEST_SKIP() << "no compiler or disassembler for " << GetParam().architecture << "; see scripts/gpu-toolchains";
    }
    listing_ = read_listing(test::contents_of(path));
  }

  /// The kernel's own code, without the functions that it calls.
  Code kernel(const std::string& name) const {
    const auto label = std::ranges::find(listing_, name + ":");
    if (label == listing_.end()) throw std::runtime_error("the listing lacks " + name);
    const auto starts_function = [](const std::string& line) { return line.back() == ':' && line[0] != '.'; };
    return {label + 1, std::find_if(label + 1, listing_.end(), starts_function)};
  }

  /// With the code of each function that it calls, which in turn call none that matter.
  Code with_callees(const std::string& name) const {
    const Code own = kernel(name);
    Code code = own;
    for (const std::string& line : listing_) {
      if (line.back() != ':' || line[0] == '.') continue;
      const std::string function = line.substr(0, line.size() - 1);
      const auto calls = [&](const std::string& each) {
        return each.find(function + "@") != each.npos || each.find("(" + function + ")") != each.npos;
      };
      if (function != name && std::ranges::any_of(own, calls))
        std::ranges::copy(kernel(function), std::back_inserter(code));
    }
    return code;
  }

  Code listing_;
};

Code only(Code code, const std::string& pattern) {
  std::erase_if(code, [&](const std::string& line) { return !matches(line, pattern); });
  return code;
}

TEST_P(MachineCode, CopiesAreSixteenBytesWide) {
  for (const char* name : {"probe_put", "probe_get"}) {
    EXPECT_GE(only(kernel(name), GetParam().wide_load).size(), 4U) << name;
    EXPECT_GE(only(kernel(name), GetParam().wide_store).size(), 4U) << name;
  }
}

TEST_P(MachineCode, AReductionStartsFourWideLoadsBeforeItAdds) {
  for (const char* name : {"probe_sum_floats", "probe_sum_bfloats"}) {
    Code order = only(kernel(name), GetParam().wide_load + "|FADD|add_f32");
    order.resize(4);
    EXPECT_THAT(order, Each(ContainsRegex(GetParam().wide_load))) << name;
  }
}

TEST_P(MachineCode, AQueuedWordTakesTwoWideStoresAndNoFence) {
  const Code code = with_callees("probe_queue_word");
  EXPECT_THAT(only(code, "MEMBAR|FENCE|CCTL|buffer_(wbl2|inv|wbinv)"), testing::IsEmpty());
  EXPECT_EQ(only(code, GetParam().pair_store).size(), 2U);
}

TEST_P(MachineCode, AWavefrontClaimsItsSlotsWithOneAtomic) {
  for (const char* name : {"probe_queue_word", "probe_post_word"}) {
    EXPECT_EQ(only(with_callees(name), GetParam().atomic).size(), 1U) << name;
  }
}

TEST_P(MachineCode, PostingAWorkRequestDropsNoCache) {
  const Code code = with_callees("probe_post_word");
  EXPECT_THAT(code, Contains(ContainsRegex("MEMBAR|buffer_wbl2")));
  EXPECT_THAT(only(code, GetParam().system_acquire), testing::IsEmpty());
}

TEST_P(MachineCode, APutOfABufferReleasesItAtSystemScope) {
  EXPECT_GE(only(with_callees("probe_put"), GetParam().system_release).size(), 2U) << "the heap's, and a bounce slot's";
}

TEST_P(MachineCode, ASignalFollowsASystemRelease) {
  const Code order = only(kernel("probe_signal"), GetParam().store + "|" + GetParam().system_release);
  ASSERT_GE(order.size(), 2U);
  EXPECT_THAT(order.front(), ContainsRegex(GetParam().system_release));
  EXPECT_THAT(order.back(), ContainsRegex(GetParam().word_store));
}

TEST_P(MachineCode, AWaitPollsPastTheCachesAndCanEndEarly) {
  const Code wait = with_callees("probe_wait");
  EXPECT_GE(only(wait, GetParam().system_load).size(), 2U) << "one of the word, one of the abort flag";
  EXPECT_GE(only(wait, GetParam().exit).size(), 2U) << "one at the end, one on abort";
  EXPECT_THAT(wait, Contains(ContainsRegex(GetParam().system_acquire)));
}

TEST_P(MachineCode, AGetDropsStaleLinesFirst) {
  EXPECT_THAT(kernel("probe_get"), Contains(ContainsRegex(GetParam().system_acquire)));
}

TEST_P(MachineCode, NothingSpills) {
  EXPECT_GT(kernel("probe_everything").size(), 500U);
  // Clang 15 gives a kernel with calls 64 plain registers, so this pile of calls parks a few values in the other 64.
  const Code parked = only(kernel("probe_everything"), "v_accvgpr");
  EXPECT_LE(parked.size(), 12U);
  EXPECT_EQ(only(listing_, GetParam().stack), parked);
}

INSTANTIATE_TEST_SUITE_P(All, MachineCode,
                         testing::Values(kSm90, kGfx90a, like_gfx942("gfx942"), like_gfx942("gfx950")),
                         testing::PrintToStringParamName());

/// The fewest SASS instructions that lead from a kernel's entry through one that matches `goal`, with no call.
Code shortest_path(const Code& code, const std::string& goal) {
  std::deque<std::pair<std::size_t, Code>> open{{0, {}}};
  for (std::set<std::size_t> seen; !open.empty(); open.pop_front()) {
    auto [at, path] = open.front();
    while (at < code.size() && code[at].back() == ':') ++at;
    if (at == code.size() || !seen.insert(at).second) continue;
    const std::string& line = path.emplace_back(code[at]);
    if (matches(line, goal)) return path;
    if (matches(line, "BRA ")) {
      const std::size_t label = line.find(".L");
      const std::string target = line.substr(label, line.find(')') - label) + ":";
      open.emplace_back(std::ranges::find(code, target) - code.begin(), path);
    }
    if (!matches(line, "^(BRA|EXIT|CALL)")) open.emplace_back(at + 1, path);
  }
  return {};
}

using Hopper = MachineCode;

TEST_P(Hopper, ANearPutTakesAtMostTwentyInstructionsAndNoGlobalLoad) {
  const Code path = shortest_path(kernel("probe_put_word"), kSm90.word_store);
  std::cout << "instructions through the store: " << path.size() << "\n";
  EXPECT_THAT(path, testing::SizeIs(testing::AllOf(testing::Gt(0), testing::Le(20))));
  EXPECT_THAT(path, Each(Not(ContainsRegex("(^| )LDG?\\."))));
  EXPECT_GE(only(path, "BRA ").size(), 2U) << "the checks that the PE is near and that its heap is mapped";
}

INSTANTIATE_TEST_SUITE_P(All, Hopper, testing::Values(kSm90), testing::PrintToStringParamName());

}  // namespace
}  // namespace railyard
