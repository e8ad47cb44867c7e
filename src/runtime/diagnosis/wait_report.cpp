#include "runtime/diagnosis/wait_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <railyard/detail/ticket_lock.hpp>
#include <set>

#include "base/pe_ranges.hpp"
#include "base/text.hpp"

namespace railyard {
namespace {

using Answers = std::span<const std::optional<PeWaits>>;

constexpr std::size_t kMostGroupsShown = 32;

struct WaiterGroup {
  Waiters waiters;
  std::set<int> pes;
};

/// The rare groups come first, since the odd one out is the likely cause.
std::vector<WaiterGroup> group_waiters(Answers answers) {
  const auto is_before = [](const Waiters* a, const Waiters* b) { return a->likeness() < b->likeness(); };
  std::map<const Waiters*, std::size_t, decltype(is_before)> indices(is_before);
  std::vector<WaiterGroup> groups;
  for (int pe = 0; pe < std::ssize(answers); ++pe) {
    if (!answers[pe]) continue;
    for (const Waiters& waiters : answers[pe]->waiters) {
      const auto [entry, is_new] = indices.try_emplace(&waiters, groups.size());
      is_new ? groups.push_back({waiters}) : groups[entry->second].waiters.add(waiters);
      groups[entry->second].pes.insert(pe);
    }
  }
  std::ranges::stable_sort(groups, {}, [](const WaiterGroup& group) {
    return std::pair(group.waiters.numbers.kind == Waiters::Kind::kernels, group.pes.size());
  });
  return groups;
}

std::string kernel_thread(Waiters::Thread thread) {
  return fmt::format("block {} thread {}", thread.block, thread.rank);
}

std::string threads_of(const WaiterGroup& group) {
  const Waiters::Numbers& numbers = group.waiters.numbers;
  const bool is_one_each = numbers.count == group.pes.size();
  if (numbers.on_host) return is_one_each ? "host" : fmt::format("{} host threads", numbers.count);
  if (is_one_each && numbers.first == numbers.last) return "kernel " + kernel_thread(numbers.first);
  return fmt::format("{} kernel threads from {} to {}", numbers.count, kernel_thread(numbers.first),
                     kernel_thread(numbers.last));
}

std::string holder_of_lock(Answers answers, std::uint32_t offset) {
  for (std::size_t pe = 0; pe < answers.size(); ++pe) {
    if (!answers[pe]) continue;
    for (const auto [held, who] : answers[pe]->held) {
      if (held != offset) continue;
      const bool is_host = who == detail::ticket_lock::kHeldByHost;
      return fmt::format("the lock is held by PE {}, {}", pe,
                         is_host ? "host" : "kernel " + kernel_thread({who >> 10, who % 1024}));
    }
  }
  return "no PE says that it holds the lock; its word must start as 0";
}

/// No member leaves a collective before all have entered it, so those that are not in it have yet to reach it.
std::string absent_members(Answers answers, const Waiters& group) {
  const auto is_there = [&](const Waiters& each) {
    return each.numbers.kind == Waiters::Kind::collective && each.numbers.on_host == group.numbers.on_host &&
           each.numbers.key == group.numbers.key && each.members == group.members;
  };
  std::set<int> absent;
  std::set<int> unknown;
  for (const int pe : group.members) {
    if (!answers[pe]) {
      unknown.insert(pe);
    } else if (std::ranges::none_of(answers[pe]->waiters, is_there)) {
      (answers[pe]->unlisted == 0 || group.numbers.on_host ? absent : unknown).insert(pe);
    }
  }
  const std::string team = "the team is " + pe_ranges({group.members.begin(), group.members.end()});
  if (!absent.empty()) return fmt::format("{}; not reached by {}", team, pe_ranges(absent));
  return unknown.empty() ? team + "; all have reached it"
                         : fmt::format("{}; perhaps not reached by {}", team, pe_ranges(unknown));
}

std::string describe_group(Answers answers, const WaiterGroup& group) {
  const Waiters& waiters = group.waiters;
  const Waiters::Numbers& numbers = waiters.numbers;
  std::string text = fmt::format("  {}, {}: in {} for {:.1f} s\n", pe_ranges(group.pes), threads_of(group),
                                 waiters.call, numbers.seconds);
  const auto add = [&](std::string_view label, const std::string& line) {
    if (!line.empty()) text += fmt::format("    {}{}\n", label, line);
  };
  add("called from ", waiters.site);
  add(numbers.first_offset < 0 ? "on "
      : numbers.first_offset == numbers.last_offset
          ? fmt::format("on offset {} of ", numbers.first_offset)
          : fmt::format("on offsets {} to {} of ", numbers.first_offset, numbers.last_offset),
      waiters.object);
  add("", waiters.state);
  if (numbers.kind == Waiters::Kind::lock) add("", holder_of_lock(answers, numbers.key));
  if (numbers.kind == Waiters::Kind::collective) add("", absent_members(answers, waiters));
  return text;
}

}  // namespace

std::string describe_waits(Answers answers) {
  const std::vector<WaiterGroup> groups = group_waiters(answers);
  std::string text;
  std::uint64_t unlisted = 0;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    if (index < kMostGroupsShown) {
      text += describe_group(answers, groups[index]);
    } else {
      unlisted += groups[index].waiters.numbers.count;
    }
  }
  std::set<int> running;
  std::set<int> silent;
  for (int pe = 0; pe < std::ssize(answers); ++pe) {
    if (!answers[pe]) {
      silent.insert(pe);
      continue;
    }
    unlisted += answers[pe]->unlisted;
    if (answers[pe]->waiters.empty()) running.insert(pe);
  }
  if (unlisted != 0) text += fmt::format("  not listed: {}\n", counted(unlisted, "more waiting thread"));
  if (!running.empty()) text += fmt::format("  {}: in no long wait of Railyard's\n", pe_ranges(running));
  if (!silent.empty())
    text += fmt::format("  {}: no answer; stopped, as in a debugger, or behind a firewall\n", pe_ranges(silent));
  if (text.find(" 0x") != std::string::npos)
    text += "  `addr2line -Cfie FILE ADDRESS...` gives the lines, if the file was built with -g\n";
  return text;
}

}  // namespace railyard
