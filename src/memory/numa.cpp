#include "memory/numa.hpp"

#include <numa.h>
#include <numaif.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>

#include "base/error.hpp"
#include "base/log.hpp"

namespace railyard {
namespace {

constexpr std::size_t kBitsPerWord = sizeof(unsigned long) * CHAR_BIT;

std::vector<unsigned long> empty_mask() {
  return std::vector<unsigned long>(numa_num_possible_nodes() / kBitsPerWord + 1);
}

std::vector<unsigned long> mask_of(int node) {
  auto mask = empty_mask();
  mask.at(node / kBitsPerWord) = 1UL << (node % kBitsPerWord);
  return mask;
}

unsigned long bits_in(const std::vector<unsigned long>& mask) { return mask.size() * kBitsPerWord; }

void warn_of_refusal(const char* call, int node) {
  log(LogLevel::warning, fmt::format("cannot place memory on NUMA node {}: {}: {}; in a container, grant CAP_SYS_NICE",
                                     node, call, errno_text(errno)));
}

}  // namespace

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::optional<int> placeable_node(std::optional<int> node) {
  if (!node) return std::nullopt;
  // Not numa_available(), which reports success when seccomp refuses the call.
  if (get_mempolicy(nullptr, nullptr, 0, nullptr, 0) != 0) {
    if (access("/sys/devices/system/node/node1", F_OK) == 0) {
      log(LogLevel::warning, "memory is not placed, since NUMA calls are refused; in a container, grant CAP_SYS_NICE");
    }
    return std::nullopt;
  }
  if (numa_bitmask_isbitset(numa_all_nodes_ptr, *node) == 0) {
    log(LogLevel::warning,
        fmt::format("memory is not placed: this process has none on its planned NUMA node, {}; check its cpuset and "
                    "RAILYARD_TOPO_FILE",
                    *node));
    return std::nullopt;
  }
  return numa_bitmask_weight(numa_all_nodes_ptr) > 1 ? node : std::nullopt;
}

void prefer_node(std::span<std::byte> range, int node) {
  const auto mask = mask_of(node);
  if (mbind(range.data(), range.size(), MPOL_PREFERRED, mask.data(), bits_in(mask), 0) != 0) {
    warn_of_refusal("mbind", node);
  }
}

std::vector<int> nodes_of_pages(std::span<const std::byte> range) {
  if (range.empty()) return {};
  const std::size_t page = page_size();
  const auto start = reinterpret_cast<std::uintptr_t>(range.data());
  std::vector<void*> pages;
  for (std::uintptr_t at = start / page * page; at < start + range.size(); at += page) {
    pages.push_back(reinterpret_cast<void*>(at));
  }
  std::vector<int> nodes(pages.size());
  if (move_pages(0, pages.size(), pages.data(), nullptr, nodes.data(), 0) == 0) return nodes;
  // Container runtimes refuse move_pages even where they allow the policy calls.
  for (std::size_t i = 0; i < pages.size(); ++i) {
    if (get_mempolicy(&nodes[i], nullptr, 0, pages[i], MPOL_F_NODE | MPOL_F_ADDR) != 0) nodes[i] = -errno;
  }
  return nodes;
}

void verify_placement(std::span<const std::byte> range, int node, const char* what) {
  const auto count_misplaced = [&] {
    return std::ranges::count_if(nodes_of_pages(range), [=](int found) { return found != node; });
  };
  if (count_misplaced() == 0) return;
  // MPOL_PREFERRED falls back to other nodes once this one is full of page cache. Migrating makes Linux reclaim that.
  const auto mask = mask_of(node);
  mbind(const_cast<std::byte*>(range.data()), range.size(), MPOL_BIND, mask.data(), bits_in(mask), MPOL_MF_MOVE);
  const auto misplaced = count_misplaced();
  if (misplaced == 0) return;
  log(LogLevel::warning,
      fmt::format("{} of the {} pages of {} are not on NUMA node {}, which slows transfers; free memory there (see "
                  "numactl --hardware), and stop balancers such as numad",
                  misplaced, (range.size() - 1) / page_size() + 1, what, node));
}

NodeScope::NodeScope(int node) : nodes_(empty_mask()) {
  const auto mask = mask_of(node);
  is_set_ = get_mempolicy(&mode_, nodes_.data(), bits_in(nodes_), nullptr, 0) == 0 &&
            set_mempolicy(MPOL_BIND, mask.data(), bits_in(mask)) == 0;
  if (!is_set_) warn_of_refusal("set_mempolicy", node);
}

NodeScope::~NodeScope() {
  if (is_set_) set_mempolicy(mode_, nodes_.data(), bits_in(nodes_));
}

}  // namespace railyard
