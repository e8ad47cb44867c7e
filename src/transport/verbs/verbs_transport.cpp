#include "transport/verbs/verbs_transport.hpp"

#include <algorithm>
#include <railyard/detail/protocol.hpp>

#include "base/bytes.hpp"
#include "base/log.hpp"
#include "transport/verbs/link.hpp"
#include "transport/verbs/loopback.hpp"

namespace railyard {
namespace {

using verbs::Adapter;
using verbs::Link;
using verbs::Loopback;

/// No flag says whether GPUDirect RDMA works, so each way is tried in turn. Null if none does.
verbs::Region register_gpu_heap(const verbs::Device& device, const HeapMemory& heap) {
  std::string without_dmabuf;
  try {
    verbs::Region region = device.register_remote(heap.bytes(), heap.export_dmabuf());
    log(LogLevel::info, fmt::format("{} reaches the GPU's heap by dma-buf", device.name()));
    return region;
  } catch (const Error& error) {
    without_dmabuf = error.what();
  }
  try {
    verbs::Region region = device.register_remote(heap.bytes());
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
  constexpr std::uint64_t kOffset = offsetof(detail::HeapHeader, nic_trial);
  constexpr std::uint64_t kStart = 0x01020304050607ff;
  constexpr std::uint64_t kSwapped = 0x1122334455667788;
  std::uint64_t word = kStart;
  heap.write(kOffset, &word, sizeof word);
  heap.flush();
  const bool fetched = loopback.atomic(kOffset, {WordOp::add, 8, 1, 0}) == kStart &&
                       loopback.atomic(kOffset, {WordOp::compare_swap, 8, kSwapped, kStart + 1}) == kStart + 1;
  loopback.flush();
  heap.read(kOffset, &word, sizeof word);
  heap.flush();
  return fetched && word == kSwapped;
}

class VerbsTransport final : public Transport {
 public:
  VerbsTransport(const VerbsLayout& layout, HeapMemory& heap, std::size_t exposed, std::span<std::byte> scratch,
                 const AllocatePinned& allocate, Seconds timeout)
      : heap_(heap) {
    for (const VerbsLayout::Nic& nic : layout.nics) {
      const auto on_nic = [&](const auto& peer) { return peer.second.nic == nic.name; };
      const auto links = std::ranges::count_if(layout.peers, on_nic);
      if (links == 0) continue;
      Rail& rail = rails_.emplace_back(Rail{std::make_unique<Adapter>(nic.name, links, scratch, nic.node, allocate)});
      if (nic.may_reach_heap) register_heap(*rail.adapter, exposed);
      if (rail.adapter->reaches_heap()) {
        open_loopback(rail, nic, std::ranges::find_if(layout.peers, on_nic)->second, timeout);
      }
      for (const auto& [pe, peer] : layout.peers) {
        if (peer.nic == nic.name)
          links_[pe] = std::make_unique<Link>(*rail.adapter, peer.port, peer.gid_index, peer.name);
      }
    }
  }

  std::string address_for(int pe) const override { return to_bytes(links_.at(pe)->address()); }

  Connection& connect(int pe, std::string_view address) override {
    Link& link = *links_.at(pe);
    link.connect(from_bytes<verbs::QueuePairAddress>(address));
    return link;
  }

  void expose(std::size_t bytes) override {
    for (Rail& rail : rails_) {
      if (rail.adapter->reaches_heap()) register_heap(*rail.adapter, bytes);
    }
  }

  std::string keys_for(int pe) const override {
    const Adapter& adapter = links_.at(pe)->adapter();
    return to_bytes(verbs::HeapKey{adapter.heap_address(), adapter.heap_key(), adapter.reaches_heap(),
                                   &adapter == updating_adapter_});
  }

  void take_keys(int pe, std::string_view keys) override {
    links_.at(pe)->set_heap_key(from_bytes<verbs::HeapKey>(keys));
  }

  void ring() override {
    for (Rail& rail : rails_) rail.adapter->ring();
  }

  bool poll(PacketReceiver& receiver) override {
    bool happened = false;
    for (Rail& rail : rails_) happened |= rail.adapter->poll(receiver);
    return happened;
  }

  void flush_inbound() override {
    for (Rail& rail : rails_) {
      if (rail.loopback) rail.loopback->flush();
    }
  }

  bool kernels_need_flush() const override { return kernels_need_flush_; }
  NicUpdater updater() override { return updater_; }

 private:
  struct Rail {
    std::unique_ptr<Adapter> adapter;
    std::unique_ptr<Loopback> loopback;
  };

  void register_heap(Adapter& adapter, std::size_t bytes) {
    verbs::Region region;
    if (heap_.on_gpu()) {
      region = register_gpu_heap(adapter.device(), heap_);
    } else {
      heap_.make_resident(bytes);
      region = adapter.device().register_remote(heap_.bytes().first(bytes));
    }
    if (region) adapter.add_heap_region(heap_.bytes().data(), std::move(region));
  }

  void open_loopback(Rail& rail, const VerbsLayout::Nic& nic, const VerbsLayout::Peer& like, Seconds timeout) {
    Adapter& adapter = *rail.adapter;
    try {
      auto loopback = std::make_unique<Loopback>(adapter.device(), like.port, like.gid_index, adapter.heap_address(),
                                                 adapter.heap_key(), timeout);
      loopback->flush();
      if (!updater_ && adapter.device().has_atomics() && atomics_agree_with_memory(*loopback, heap_.access())) {
        updating_adapter_ = &adapter;
        updater_ = std::bind_front(&Loopback::atomic, loopback.get());
      }
      rail.loopback = std::move(loopback);
      kernels_need_flush_ |= nic.needs_flush;
    } catch (const Error& error) {
      log(LogLevel::warning, fmt::format("data is staged through host memory, since {}", error.what()));
      adapter.forget_heap();
    }
  }

  HeapMemory& heap_;
  std::vector<Rail> rails_;
  std::map<int, std::unique_ptr<Link>> links_;
  const Adapter* updating_adapter_ = nullptr;
  NicUpdater updater_;
  bool kernels_need_flush_ = false;
};

}  // namespace

std::unique_ptr<Transport> open_verbs(const VerbsLayout& layout, HeapMemory& heap, std::size_t exposed,
                                      std::span<std::byte> scratch, const AllocatePinned& allocate, Seconds timeout) {
  return std::make_unique<VerbsTransport>(layout, heap, exposed, scratch, allocate, timeout);
}

}  // namespace railyard
