#include "transport/verbs/nic_heap.hpp"

#include <sys/resource.h>

#include <railyard/detail/protocol.hpp>

#include "base/error.hpp"
#include "base/log.hpp"
#include "transport/connection/probe.hpp"

namespace railyard::verbs {
namespace {

/// Some NICs do atomics in another byte order than the processor's.
bool atomics_agree_with_memory(Loopback& loopback, HeapAccess& heap) {
  constexpr std::uint64_t kOffset = offsetof(detail::HeapHeader, probe_word);
  constexpr std::uint64_t kStart = 0x01020304050607ff;
  std::uint64_t word = kStart;
  heap.write(kOffset, &word, sizeof word);
  heap.complete();
  const bool fetched = loopback.atomic(kOffset, {WordOp::add, 8, 1, 0}) == kStart &&
                       loopback.atomic(kOffset, {WordOp::compare_swap, 8, kProbeWord, kStart + 1}) == kStart + 1;
  loopback.flush();
  heap.read(kOffset, &word, sizeof word);
  heap.complete();
  return fetched && word == kProbeWord;
}

/// A few rows beside the planned one that are filled in.
std::vector<int> other_gids(const Device& device, const CandidatePath::End& end) {
  constexpr std::size_t kMost = 3;
  std::vector<int> rows;
  const int length = std::min(device.port(end.port).gid_tbl_len, UINT8_MAX + 1);
  for (int row = 0; row < length && rows.size() < kMost; ++row) {
    ibv_gid gid{};
    const bool is_filled = ibv_query_gid(device.context(), end.port, row, &gid) == 0 && gid.global.interface_id != 0;
    if (is_filled && row != end.gid_index) rows.push_back(row);
  }
  return rows;
}

}  // namespace

NicHeap::NicHeap(const Device& device, const CandidatePath& path, const TransportParts& parts)
    : device_(device), heap_(parts.heap), settings_(parts.settings), end_(path.own) {
  // Else the probes below would fail, and the NIC would stage its data for good.
  device.require_active(end_.port);
  if (parts.may_reach_heap) add_region(parts.exposed);
  if (!is_reached()) return;
  try {
    open_loopback();
    if (device.has_atomics()) probe_atomics(parts.atomics != nullptr);
  } catch (const Error& error) {
    log(LogLevel::warning, fmt::format("data is staged through host memory, since {}", error.what()));
    loopback_.reset();
    regions_.clear();
  }
}

void NicHeap::probe_atomics(bool may_update) {
  try {
    sends_atomics_ = loopback_->adds_right();
    passed_atomics_probe_ = may_update && sends_atomics_ && atomics_agree_with_memory(*loopback_, heap_.access());
    if (sends_atomics_) return;
    log(may_update ? LogLevel::warning : LogLevel::info,
        fmt::format("atomics go by message, since a fetch-add of {} gave a wrong value; update its provider (bnxt_re's "
                    "is right from rdma-core 44.3 and 47)",
                    device_.name()));
  } catch (const Error& error) {
    log(LogLevel::info, fmt::format("atomics go by message, since their probe failed: {}", error.what()));
    open_loopback();
  }
}

void NicHeap::expose(std::size_t bytes) {
  if (is_reached() && bytes > exposed_) add_region(bytes);
}

void NicHeap::add_region(std::size_t bytes) {
  if (!heap_.on_gpu()) heap_.make_resident(bytes);
  Region region = heap_.on_gpu() ? register_gpu_heap() : register_heap(bytes, 0);
  if (!region) return;
  exposed_ = bytes;
  local_key_ = region->lkey;
  remote_keys_ = {region->rkey, region->rkey};
  regions_.push_back(std::move(region));
  try {
    if (!wants_relaxed_region()) return;
    remote_keys_.relaxed = regions_.emplace_back(register_heap(bytes, IBV_ACCESS_RELAXED_ORDERING))->rkey;
  } catch (const Error& error) {
    log(LogLevel::info, fmt::format("large puts do without relaxed ordering, since {}", error.what()));
  }
}

Region NicHeap::register_heap(std::size_t bytes, unsigned more_access) const {
  if (uses_dmabuf_) return device_.register_remote(heap_.bytes(), heap_.export_dmabuf(), more_access);
  return device_.register_remote(heap_.on_gpu() ? heap_.bytes() : heap_.bytes().first(bytes), more_access);
}

/// No flag says whether GPUDirect RDMA works, so dma-buf and peer memory are tried in turn. Null if none does.
Region NicHeap::register_gpu_heap() {
  std::string without_dmabuf;
  try {
    uses_dmabuf_ = true;
    Region region = register_heap(0, 0);
    log(LogLevel::info, fmt::format("{} reaches the GPU's heap by dma-buf", device_.name()));
    return region;
  } catch (const Error& error) {
    without_dmabuf = error.what();
  }
  try {
    uses_dmabuf_ = false;
    Region region = register_heap(0, 0);
    log(LogLevel::info, fmt::format("{} reaches the GPU's heap by a peer-memory module, as dma-buf failed ({})",
                                    device_.name(), without_dmabuf));
    return region;
  } catch (const Error& error) {
    log(LogLevel::warning,
        fmt::format("{} cannot reach the GPU's heap, so data is staged through host memory; for full speed, use a "
                    "kernel and drivers with dma-buf, or load the GPU's peer-memory module. By dma-buf: {}. By peer "
                    "memory: {}",
                    device_.name(), without_dmabuf, error.what()));
    return nullptr;
  }
}

/// The same pages count against the limit on locked memory once for each registration, so under a limit a second one
/// could take what the job needs later. A software NIC has no PCIe link.
bool NicHeap::wants_relaxed_region() const {
  rlimit locked{};
  return settings_.relaxed_ordering && !device_.places_writes_in_order() && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
         locked.rlim_cur == RLIM_INFINITY;
}

void NicHeap::open_loopback() {
  const auto open_on = [&](int row) {
    loopback_ = std::make_unique<Loopback>(device_, Source{end_.port, row}, address(), remote_keys_.strict, settings_);
    loopback_->flush();
  };
  try {
    open_on(end_.gid_index.value_or(0));
  } catch (const Error&) {
    for (const int row : settings_.gid_index ? std::vector<int>() : other_gids(device_, end_)) {
      try {
        return open_on(row);
      } catch (const Error& error) {
        log(LogLevel::info, error.what());
      }
    }
    throw;
  }
}

}  // namespace railyard::verbs
