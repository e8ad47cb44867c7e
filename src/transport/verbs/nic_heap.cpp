#include "transport/verbs/nic_heap.hpp"

#include <railyard/detail/protocol.hpp>

#include "base/error.hpp"
#include "base/log.hpp"
#include "transport/connection/probe.hpp"

namespace railyard::verbs {
namespace {

/// No flag says whether GPUDirect RDMA works, so dma-buf and peer memory are tried in turn. Null if none does.
Region register_gpu_heap(const Device& device, const HeapMemory& heap) {
  std::string without_dmabuf;
  try {
    Region region = device.register_remote(heap.bytes(), heap.export_dmabuf());
    log(LogLevel::info, fmt::format("{} reaches the GPU's heap by dma-buf", device.name()));
    return region;
  } catch (const Error& error) {
    without_dmabuf = error.what();
  }
  try {
    Region region = device.register_remote(heap.bytes());
    log(LogLevel::info, fmt::format("{} reaches the GPU's heap by a peer-memory module, as dma-buf failed ({})",
                                    device.name(), without_dmabuf));
    return region;
  } catch (const Error& error) {
    log(LogLevel::warning,
        fmt::format("{} cannot reach the GPU's heap, so data is staged through host memory; for full speed, use a "
                    "kernel and drivers with dma-buf, or load the GPU's peer-memory module. By dma-buf: {}. By peer "
                    "memory: {}",
                    device.name(), without_dmabuf, error.what()));
    return nullptr;
  }
}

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
    : device_(device), heap_(parts.heap) {
  if (parts.may_reach_heap) add_region(parts.exposed);
  if (!is_reached()) return;
  try {
    open_loopback(path.own, parts.settings);
    if (parts.atomics != nullptr && device.has_atomics()) probe_atomics(path.own, parts.settings);
  } catch (const Error& error) {
    log(LogLevel::warning, fmt::format("data is staged through host memory, since {}", error.what()));
    loopback_.reset();
    regions_.clear();
  }
}

void NicHeap::probe_atomics(const CandidatePath::End& end, const Settings& settings) {
  try {
    passed_atomics_probe_ = atomics_agree_with_memory(*loopback_, heap_.access());
  } catch (const Error& error) {
    log(LogLevel::info, fmt::format("atomics go by message, since their probe failed: {}", error.what()));
    open_loopback(end, settings);
  }
}

void NicHeap::expose(std::size_t bytes) {
  if (is_reached() && bytes > exposed_) add_region(bytes);
}

void NicHeap::add_region(std::size_t bytes) {
  if (!heap_.on_gpu()) heap_.make_resident(bytes);
  Region region =
      heap_.on_gpu() ? register_gpu_heap(device_, heap_) : device_.register_remote(heap_.bytes().first(bytes));
  if (!region) return;
  exposed_ = bytes;
  local_key_ = region->lkey;
  remote_key_ = region->rkey;
  regions_.push_back(std::move(region));
}

void NicHeap::open_loopback(const CandidatePath::End& end, const Settings& settings) {
  const auto open_on = [&](int row) {
    loopback_ = std::make_unique<Loopback>(device_, Source{end.port, row}, address(), remote_key_, settings);
    loopback_->flush();
  };
  try {
    open_on(end.gid_index.value_or(0));
  } catch (const Error&) {
    for (const int row : settings.gid_index ? std::vector<int>() : other_gids(device_, end)) {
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
