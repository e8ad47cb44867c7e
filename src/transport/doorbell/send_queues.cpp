#include "transport/doorbell/send_queues.hpp"

#include <algorithm>
#include <bit>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "memory/numa.hpp"

namespace railyard::verbs {
namespace {

constexpr std::size_t kResultsBytes =
    (detail::kResultSlots * sizeof(std::uint64_t) / RingSlot::kPageBytes + 1) * RingSlot::kPageBytes;

NicFamily family_of(const Nic& nic) { return family_of_vendor(nic.device().limits().vendor_id); }

std::size_t largest_slot(const std::vector<std::shared_ptr<Nic>>& nics, unsigned depth) {
  unsigned entries = 0;
  for (const auto& nic : nics) entries = std::max(entries, ring_entries(family_of(*nic), depth));
  return RingSlot::bytes_for(entries);
}

/// How a signal stays behind the data in this send queue. It takes the first rail, if that has what it needs.
railyard_signal_order order_for(WordOp signal, const KernelPair& pair) {
  const Link::Limits& limits = pair.link.limits;
  if (pair.rail != 0 || (signal == WordOp::add && !limits.atomics)) return RAILYARD_ORDER_BY_WAIT;
  const bool may_pass = pair.connection.target_reorders() || (signal == WordOp::set && limits.writes_may_pass);
  return may_pass ? RAILYARD_ORDER_BY_FLUSH : RAILYARD_ORDER_BY_QUEUE;
}

}  // namespace

SendQueues::SendQueues(const Parts& parts, const std::vector<std::shared_ptr<Nic>>& nics)
    : parts_(parts),
      slot_bytes_(largest_slot(nics, sizes().depth)),
      rings_(parts.accelerator.allocate_for_nics(round_up(kResultsBytes + sizes().count * slot_bytes_, page_size()),
                                                 parts.node)),
      pinned_(parts.accelerator.allocate_host(sizes().count * (sizeof(detail::SendQueue) + sizeof(std::uint64_t)) +
                                                  parts.pe_count * (sizeof(std::uint64_t) + 1),
                                              parts.node)) {
  for (const std::shared_ptr<Nic>& nic : nics) {
    try {
      nics_.emplace(nic->device().name(), open(nic));
    } catch (const Error& error) {
      if (nics_.empty()) throw;
      log(LogLevel::info, fmt::format("kernels do without a NIC, since {}", error.what()));
    }
  }
  // Any pair may come to be an mlx5's. The other families keep nothing in that place.
  if (const auto mlx5 = std::ranges::find(nics_, NicFamily::mlx5, [](const auto& nic) { return nic.second.family; });
      mlx5 != nics_.end()) {
    constexpr std::uint16_t kBeforeTheFirstRequest = 0xffff;
    for (unsigned index = 0; index < sizes().count; ++index) {
      std::byte* const count = slot_of(index, NicFamily::mlx5).completions + mlx5->second.direct->format().count_at;
      upload(reinterpret_cast<std::uint16_t*>(count), kBeforeTheFirstRequest);
    }
  }
  detail::DoorbellState* const shared = &parts.state->doorbells;
  upload(&shared->wanted, wanted());
  upload<const std::uint64_t*>(&shared->offers, offers().data());
  upload<const detail::SendQueue*>(&shared->offered_queues, offered(0));
  upload(&shared->results, reinterpret_cast<std::uint64_t*>(rings_->bytes().data()));
  upload<std::uint32_t>(&shared->block_bits, sizes().block_bits);
}

SendQueues::OpenNic SendQueues::open(const std::shared_ptr<Nic>& nic) {
  const Device& device = nic->device();
  const NicFamily family = family_of(*nic);
  const DoorbellChoice choice = choose_doorbell({device.name(), family, nic->heap().is_reached()}, parts_.settings);
  if (choice.ringer == Doorbell::proxy) fail(ErrorKind::system, "{}", choice.explanation());

  const bool uses_dmabuf = nic->heap().uses_dmabuf();
  const std::span<std::byte> results = rings_->bytes().first(kResultsBytes);
  const DirectNic::Parts parts{device, parts_.settings, *rings_, uses_dmabuf};
  return {nic, family,
          uses_dmabuf ? device.register_local(results, rings_->export_dmabuf()) : device.register_local(results),
          family == NicFamily::mlx5      ? open_mlx5(parts)
          : family == NicFamily::bnxt_re ? open_bnxt(parts)
                                         : open_ionic(parts)};
}

void SendQueues::let_kernels_ring() {
  for (auto& [name, nic] : nics_) {
    auto* const doorbell = reinterpret_cast<std::byte*>(nic.direct->doorbell());
    nic.mapped_page = parts_.accelerator.map_registers(
        {doorbell - reinterpret_cast<std::uintptr_t>(doorbell) % page_size(), page_size()});
  }
  host_rings_ = false;
}

void SendQueues::let_host_ring() {
  const std::lock_guard lock(mutex_);
  host_rings_ = true;
  for (KernelPair& pair : pairs_) upload(&on_gpu(pair.index)->doorbell, doorbell_for_kernels(pair));
}

std::uint64_t* SendQueues::doorbell_for_kernels(const KernelPair& pair) const {
  if (host_rings_) return host_doorbells() + pair.index;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(pair.nic.doorbell()) % page_size();
  return reinterpret_cast<std::uint64_t*>(nic_of(pair).mapped_page.data() + offset);
}

RingSlot SendQueues::slot_of(unsigned index, NicFamily family) const {
  std::byte* const start = &rings_->bytes()[kResultsBytes + index * slot_bytes_];
  return {start, start + RingSlot::kPageBytes, ring_entries(family, sizes().depth)};
}

std::vector<KernelPair*> SendQueues::make_pairs(int pe, std::span<const Connection* const> rails) {
  const std::lock_guard lock(mutex_);
  const std::size_t count = rails.size() << sizes().block_bits;
  if (pairs_.size() + count > sizes().count) return {};
  std::vector<KernelPair*> made;
  for (std::size_t each = 0; each < count; ++each) {
    const auto rail = static_cast<unsigned>(each % rails.size());
    const auto& link = static_cast<const PairLink&>(rails[rail]->link());
    const OpenNic& nic = nics_.at(link.queue().device().name());
    const auto index = static_cast<unsigned>(pairs_.size());
    Source source = link.source();
    source.flow_label = following_flow_label(source.flow_label, each + 1);
    made.push_back(&pairs_.emplace_back(KernelPair{index, pe, rail, *rails[rail], link, link.describe(), *nic.direct,
                                                   nic.direct->make_pair(slot_of(index, nic.family), source)}));
  }
  return made;
}

void SendQueues::connect(KernelPair& pair, const QueuePairAddress& responder, unsigned rails, bool is_mapped) {
  constexpr unsigned kLargestBatch = 32;
  pair.pair->connect(responder);
  const OpenNic& nic = nic_of(pair);
  const RingSlot slot = slot_of(pair.index, nic.family);
  const RingFormat& format = pair.nic.format();
  // bnxt_re's packet sequence numbers pass from cohort to cohort, behind the fence that follows a doorbell.
  const unsigned batch = nic.family == NicFamily::bnxt_re ? 1 : std::min(kLargestBatch, sizes().depth / 2);
  *offered(pair.index) = {.ring = reinterpret_cast<unsigned char*>(slot.ring),
                          .doorbell = doorbell_for_kernels(pair),
                          .record = format.record_in(slot),
                          .completed_count = reinterpret_cast<const std::uint16_t*>(slot.completions + format.count_at),
                          .status = reinterpret_cast<const std::uint32_t*>(slot.completions + format.status_at),
                          .remote_heap = pair.link.remote_heap(),
                          .failure_bits = format.failure_bits,
                          .number = pair.pair->address().number,
                          .ring_mask = slot.entries - 1,
                          .depth = sizes().depth,
                          .family = static_cast<std::uint8_t>(nic.family),
                          .mtu_log2 = static_cast<std::uint8_t>(pair.pair->mtu() - IBV_MTU_256 + 8),
                          .batch_log2 = static_cast<std::uint8_t>(std::countr_zero(batch)),
                          .rails = static_cast<std::uint8_t>(rails),
                          .before_set = static_cast<std::uint8_t>(order_for(WordOp::set, pair)),
                          .before_add = static_cast<std::uint8_t>(order_for(WordOp::add, pair)),
                          .peer_is_mapped = is_mapped,
                          .results_key = nic.results->lkey,
                          .heap_key = nic.nic->heap().local_key(),
                          .remote_key = pair.link.remote_keys().strict,
                          .relaxed_key = pair.link.remote_keys().relaxed,
                          .next_psn = pair.pair->address().first_sequence};
}

void SendQueues::upload_connected() const {
  parts_.accelerator.copy(on_gpu(0), offered(0), used() * sizeof(detail::SendQueue));
  upload<std::uint64_t>(&parts_.state->doorbells.send_queues_used, used());
}

void SendQueues::refresh_keys(const KernelPair& pair) const {
  const auto refresh = [&](std::uint32_t detail::SendQueue::* key, std::uint32_t now) {
    if (std::exchange(offered(pair.index)->*key, now) != now) upload(&(on_gpu(pair.index)->*key), now);
  };
  refresh(&detail::SendQueue::heap_key, pair.link.queue().heap().local_key());
  refresh(&detail::SendQueue::remote_key, pair.link.remote_keys().strict);
  refresh(&detail::SendQueue::relaxed_key, pair.link.remote_keys().relaxed);
}

unsigned SendQueues::used() const {
  const std::lock_guard lock(mutex_);
  return pairs_.size();
}

const KernelPair& SendQueues::pair(unsigned index) const {
  const std::lock_guard lock(mutex_);
  return pairs_.at(index);
}

ibv_wc_status SendQueues::cause_of(const KernelPair& pair) const {
  const RingSlot slot = slot_of(pair.index, nic_of(pair).family);
  std::array<std::uint8_t, 64> completion{};
  std::vector<std::uint64_t> ring(slot.entries * RingSlot::kEntryBytes / sizeof(std::uint64_t));
  const auto action = fmt::format("a request to PE {} has failed on {}, and the copy of its cause", pair.pe, pair.path);
  parts_.accelerator.run_watched(action.c_str(), [&] {
    parts_.accelerator.copy(completion.data(), slot.completions, completion.size());
    parts_.accelerator.copy(ring.data(), slot.ring, std::span(ring).size_bytes());
  });
  const ibv_wc_status status = pair.nic.format().cause_in(completion);
  // The completions of the requests behind a failed one overwrite its own. But a wild address is still in the ring.
  for (unsigned entry = 0; status == IBV_WC_WR_FLUSH_ERR && entry < slot.entries; ++entry) {
    const std::uint64_t target = pair.nic.format().target_in(ring, entry);
    if (target != 0 && target - offered(pair.index)->remote_heap >= pair.link.queue().heap().exposed_bytes())
      return IBV_WC_REM_ACCESS_ERR;
  }
  return status;
}

Error SendQueues::failure_of(const KernelPair& pair) const {
  constexpr const char* kForAddresses =
      "pass addresses that came from allocate(), aligned for atomics; RAILYARD_CHECK=1 names the thread";
  constexpr const char* kForPaths =
      "check that PE, the NICs and the network between them; with RAILYARD_FAILOVER=1 the job would move to another "
      "NIC";
  const OpenNic& nic = nic_of(pair);
  const ibv_wc_status status = cause_of(pair);
  const std::string what = fmt::format("a kernel's request to PE {} has failed: {}", pair.pe, pair.path);
  if (status == IBV_WC_LOC_PROT_ERR || status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_REM_INV_REQ_ERR) {
    return {ErrorKind::usage, fmt::format("{}: {}; {}", what, ibv_wc_status_str(status), kForAddresses)};
  }
  if (nic.nic->device().port(pair.pair->port()).state != IBV_PORT_ACTIVE) {
    return {ErrorKind::remote, fmt::format("{}: the port is down; {}", what, kForPaths)};
  }
  if (status != IBV_WC_WR_FLUSH_ERR)
    return {ErrorKind::remote, fmt::format("{}: {}; {}", what, ibv_wc_status_str(status), kForPaths)};
  return {ErrorKind::remote, fmt::format("{}: the NIC has stopped the queue pair, and overwritten the cause, which "
                                         "RAILYARD_DOORBELL=proxy would show. If it is a wrong address, {}. Else {}",
                                         what, kForAddresses, kForPaths)};
}

std::vector<std::uint64_t> SendQueues::requests() const {
  std::vector<std::uint64_t> counts(used());
  parts_.accelerator.copy(counts.data(), static_cast<std::uint64_t*>(parts_.state->doorbells.published),
                          counts.size() * sizeof counts[0]);
  for (std::uint64_t& count : counts) count >>= RAILYARD_PUBLISHED_SHIFT;
  return counts;
}

}  // namespace railyard::verbs
