#include "transport/verbs/nic_queue.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "transport/verbs/pair_link.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace railyard {
namespace verbs {
namespace {

QueueSizes sizes_for(const Device& device, const TransportParts& parts) {
  const ibv_device_attr& limits = device.limits();
  const std::optional<QueueSizes> sizes =
      QueueSizes::choose({parts.most_links, parts.rails, static_cast<std::size_t>(limits.max_cqe),
                          static_cast<std::size_t>(limits.max_qp_wr),
                          static_cast<std::size_t>(device.shares_receives() ? limits.max_srq_wr : 0)});
  if (!sizes) {
    fail(ErrorKind::system,
         "{}: its queues are too short for {} connections; run fewer PEs, lower RAILYARD_QPS_PER_RAIL, or use other "
         "NICs (RAILYARD_NICS)",
         device.name(), parts.most_links);
  }
  return *sizes;
}

}  // namespace

NicQueue::NicQueue(std::shared_ptr<Nic> nic, const CandidatePath& path, const TransportParts& parts)
    : me_(parts.me),
      settings_(parts.settings),
      nic_(std::move(nic)),
      device_(nic_->device()),
      user_(nic_->add_user()),
      most_links_(parts.most_links),
      sizes_(sizes_for(device_, parts)),
      buffers_(parts.allocate(kSendBuffers * kLargestPacket, path.numa)),
      send_buffers_(buffers_.bytes(), kLargestPacket),
      buffers_region_(device_.register_local(buffers_.bytes())),
      scratch_region_(device_.register_local(parts.scratch)),
      heap_address_(heap().address()),
      completions_(device_.make_completion_queue(static_cast<int>(sizes_.completions))),
      receives_(device_, sizes_, path.numa, parts.allocate) {}

NicQueue::~NicQueue() = default;

Link& NicQueue::open(int pe, const CandidatePath& path) {
  const Source source{path.own.port, path.own.gid_index.value_or(0), flow_label(me_, pe, path.stripe)};
  return *links_.emplace_back(std::make_unique<PairLink>(*this, links_.size(), pe, source, path.peer));
}

void NicQueue::add_buffer(const LocalBuffer& buffer) {
  // A NIC that cannot reach the heap carries only packets.
  if (!heap().is_reached()) return;
  const auto& region = local_regions_.at(buffer.slot) = nic_->buffers().region_of(buffer);
  if (buffer.is_symmetric) {
    symmetric_keys_.push_back({reinterpret_cast<std::uintptr_t>(buffer.bytes.data()), region->rkey, buffer.slot});
  }
}

void NicQueue::release_buffer(const LocalBuffer& buffer) {
  std::erase_if(symmetric_keys_, [&](const BufferKey& key) { return key.slot == buffer.slot; });
  local_regions_.at(buffer.slot).reset();
}

void NicQueue::renew_pair(PairLink& link, std::unique_ptr<QueuePair>& pair, Source source) {
  fail_links_if_nic_has_failed();
  const auto is_alive = [](const auto& other) { return !other->has_failed(); };
  if (links_.size() >= most_links_ && std::cmp_greater_equal(std::ranges::count_if(links_, is_alive), most_links_)) {
    fail(ErrorKind::system, "{} has all the {} connections that its queues were made for", device_.name(), most_links_);
  }
  auto made = std::make_unique<QueuePair>(device_,
                                          QueuePair::Shape{source, sizes_.depth, completions_.get(),
                                                           sizes_.inline_bytes, receives_.shared_queue(), kOwnReceives},
                                          settings_);
  receives_.supply(link.number(), made->get());
  nic_->add_pair(user_, *made);
  if (pair) {
    nic_->remove_pair(user_, *pair);
    by_pair_number_.erase(pair->address().number);
  }
  pair = std::move(made);
  by_pair_number_[pair->address().number] = &link;
}

QueuePairAddress NicQueue::add_responder(Source source, const QueuePairAddress& requester) {
  auto made = std::make_unique<QueuePair>(device_, QueuePair::Shape{source, 1, completions_.get()}, settings_);
  made->connect(requester);
  nic_->add_pair(user_, *made);
  return responders_.emplace_back(std::move(made))->address();
}

ibv_sge NicQueue::sge_for(Local local, std::size_t bytes) const {
  const auto length = static_cast<std::uint32_t>(bytes);
  if (local.is_heap()) return {heap_address_ + local.offset(), length, heap().local_key()};
  const ibv_mr& region = local.is_registered() ? *local_regions_[local.buffer().slot] : *scratch_region_;
  return {reinterpret_cast<std::uintptr_t>(local.pointer()), length, region.lkey};
}

ibv_sge NicQueue::sge_for(std::span<const std::byte> packet) const {
  return {reinterpret_cast<std::uintptr_t>(packet.data()), static_cast<std::uint32_t>(packet.size()),
          buffers_region_->lkey};
}

void NicQueue::ring_doorbell() {
  for (PairLink* link : waiting_) link->ring_doorbell();
  waiting_.clear();
  slots_used_ = 0;
  while (slots_to_restore_ != 0) slots_[--slots_to_restore_].point_at_inline_data();
}

bool NicQueue::poll(PacketReceiver& receiver) {
  std::array<ibv_wc, 32> completions;
  const int count = ibv_poll_cq(completions_.get(), completions.size(), completions.data());
  // ionic's provider reports an error once when it flushes the receives of a stopped queue pair.
  constexpr unsigned kMostFailedPolls = 100;
  failed_polls_ = count < 0 ? failed_polls_ + 1 : 0;
  if (failed_polls_ > kMostFailedPolls) {
    nic_->fail("its completion queue cannot be read");
    fail_links_if_nic_has_failed();
  }
  for (const ibv_wc& completion : std::span(completions).first(std::max(count, 0))) {
    if ((completion.wr_id & ReceiveBuffers::kMark) != 0) {
      receive(completion, receiver);
    } else {
      links_[completion.wr_id % ReceiveBuffers::kMark]->complete(completion);
    }
  }
  return count > 0;
}

void NicQueue::receive(const ibv_wc& completion, PacketReceiver& receiver) {
  const auto found = by_pair_number_.find(completion.qp_num);
  if (found == by_pair_number_.end()) return receives_.recycle(completion, nullptr);
  PairLink& link = *found->second;
  if (completion.status != IBV_WC_SUCCESS) {
    link.fail_with(completion);
  } else if (!link.counts_are_final) {
    ++link.counts.packets_received;
    receiver.receive(link.pe(), receives_.packet(completion));
  }
  receives_.recycle(completion, link.has_failed() ? nullptr : link.pair().get());
}

void NicQueue::poll_events() {
  const auto is_cut_off = [](const auto& link) { return link->has_failed() && link->port_is_down; };
  for (const ibv_async_event& event : nic_->take_events(user_, std::ranges::all_of(links_, is_cut_off))) react(event);
  fail_links_if_nic_has_failed();
}

void NicQueue::react(const ibv_async_event& event) {
  const std::string what = ibv_event_type_str(event.event_type);
  switch (event.event_type) {
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
      for (const auto& link : links_) {
        if (link->pair().get() != event.element.qp) continue;
        link->fail(event.event_type == IBV_EVENT_QP_FATAL ? Link::Health::broken : Link::Health::refused, what);
      }
      return;
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_PORT_ACTIVE:
      for (const auto& link : links_) {
        if (link->pair().port() == event.element.port_num) link->set_port_down(event.event_type == IBV_EVENT_PORT_ERR);
      }
      return;
    case IBV_EVENT_GID_CHANGE:
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
      for (const auto& link : links_) {
        if (link->has_failed() || link->pair().port() != event.element.port_num) continue;
        if (link->pair().has_lost_its_address()) link->fail(Link::Health::broken, "the port has lost that address");
      }
      return;
    default: return;
  }
}

void NicQueue::flush_inbound() {
  if (!nic_->flush_inbound()) fail_links_if_nic_has_failed();
}

void NicQueue::fail_links_if_nic_has_failed() {
  const std::string failure = nic_->take_failure(user_);
  if (failure.empty()) return;
  for (const auto& link : links_) link->fail(Link::Health::broken, failure);
}

}  // namespace verbs

std::unique_ptr<Transport> open_verbs(const CandidatePath& path, const TransportParts& parts,
                                      std::shared_ptr<verbs::Nic>& nic) {
  if (!nic) nic = std::make_shared<verbs::Nic>(path, parts);
  nic->expose(parts.exposed);  // the heap may have grown while no queue could be made on it
  auto queue = std::make_unique<verbs::NicQueue>(nic, path, parts);
  // Not before it has a queue, through which its keys follow the heap's growth.
  if (nic->is_updater()) parts.atomics->use_nic(*nic);
  return queue;
}

}  // namespace railyard
