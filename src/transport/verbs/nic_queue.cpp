#include "transport/verbs/nic_queue.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "transport/verbs/pair_link.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace railyard {
namespace verbs {
namespace {

std::size_t receives_for(std::size_t links) { return ReceiveBuffers::kShared + ReceiveBuffers::kEach * links; }

/// A failing queue pair completes each of its requests, so the completion queue must hold them all.
unsigned depth_for(const Device& device, std::size_t links, std::size_t rails) {
  constexpr std::size_t kLeast = 2 * NicQueue::kSendBuffers;
  constexpr std::size_t kMost = 512;
  constexpr std::size_t kMostInAll = std::size_t{1} << 14;  // each costs half a kilobyte of locked memory
  const auto entries = static_cast<std::size_t>(device.limits().max_cqe);
  const std::size_t depth = std::min({std::clamp(kMostInAll / rails / links, kLeast, kMost),
                                      (entries - std::min(entries, receives_for(links))) / links,
                                      static_cast<std::size_t>(device.limits().max_qp_wr)});
  if (depth < kLeast) {
    fail(ErrorKind::system,
         "{}: its queues are too short for {} connections; run fewer PEs, lower RAILYARD_QPS_PER_RAIL, or use other "
         "NICs (RAILYARD_NICS)",
         device.name(), links);
  }
  return depth;
}

/// Each request of a queue has room for the inline data, used or not.
unsigned inline_bytes_for(std::size_t links) { return links <= 256 ? Link::kMostInlineBytes : 32; }

}  // namespace

NicQueue::NicQueue(std::shared_ptr<Nic> nic, const CandidatePath& path, const TransportParts& parts)
    : me_(parts.me),
      settings_(parts.settings),
      nic_(std::move(nic)),
      device_(nic_->device()),
      user_(nic_->add_user()),
      most_links_(parts.most_links),
      depth_(depth_for(device_, most_links_, parts.rails)),
      inline_bytes_(inline_bytes_for(most_links_ * parts.rails)),
      buffers_(parts.allocate(kSendBuffers * kPacketBytes, path.numa)),
      send_buffers_(buffers_.bytes(), kPacketBytes),
      buffers_region_(device_.register_local(buffers_.bytes())),
      scratch_region_(device_.register_local(parts.scratch)),
      heap_address_(heap().address()),
      completions_(device_.make_completion_queue(static_cast<int>(depth_ * most_links_ + receives_for(most_links_)))),
      receives_(device_, path.numa, parts.allocate) {}

NicQueue::~NicQueue() = default;

Link& NicQueue::open(int pe, const CandidatePath& path) {
  if (const std::string failure = nic_->failure(); !failure.empty()) fail(ErrorKind::system, "{}", failure);
  const auto is_alive = [](const auto& link) { return !link->has_failed(); };
  if (links_.size() >= most_links_ && std::cmp_greater_equal(std::ranges::count_if(links_, is_alive), most_links_)) {
    fail(ErrorKind::system, "{} has all the {} connections that its queues were made for", device_.name(), most_links_);
  }
  const QueuePair::Shape shape{
      .source = {path.own.port, path.own.gid_index.value_or(0), flow_label(me_, pe, path.stripe)},
      .depth = depth_,
      .completions = completions_.get(),
      .inline_bytes = inline_bytes_,
      .shared_receives = receives_.shared_queue(),
      .own_receives = ReceiveBuffers::kEach};
  auto made = std::make_unique<PairLink>(*this, links_.size(), shape, settings_, path.peer);
  nic_->add_pair(user_, made->pair());
  PairLink& link = *links_.emplace_back(std::move(made));
  by_pair_number_[link.pair().address().number] = &link;
  receives_.supply(link.pair().get());
  return link;
}

ibv_sge NicQueue::sge_for(Local local, std::size_t bytes) const {
  const auto length = static_cast<std::uint32_t>(bytes);
  if (local.is_heap()) return {heap_address_ + local.offset(), length, heap().local_key()};
  return {reinterpret_cast<std::uintptr_t>(local.pointer()), length, scratch_region_->lkey};
}

ibv_sge NicQueue::sge_for(std::span<const std::byte> packet) const {
  return {reinterpret_cast<std::uintptr_t>(packet.data()), static_cast<std::uint32_t>(packet.size()),
          buffers_region_->lkey};
}

void NicQueue::ring_doorbell() {
  for (PairLink* link : waiting_) link->ring_doorbell();
  waiting_.clear();
  slots_used_ = 0;
}

bool NicQueue::poll(PacketReceiver& receiver) {
  std::array<ibv_wc, 32> completions;
  const int count = ibv_poll_cq(completions_.get(), completions.size(), completions.data());
  if (count < 0) {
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
  PairLink& link = *by_pair_number_.at(completion.qp_num);
  if (completion.status != IBV_WC_SUCCESS) {
    link.fail_with(completion);
  } else if (!link.counts_are_final) {
    ++link.counts.packets_received;
    receiver.receive(receives_.packet(completion));
  }
  receives_.recycle(completion, !link.has_failed());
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
        if (link->pair().port() == event.element.port_num) link->port_is_down = event.event_type == IBV_EVENT_PORT_ERR;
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
  const std::string failure = nic_->failure();
  if (failure.empty()) return;
  for (const auto& link : links_) link->fail(Link::Health::broken, failure);
}

}  // namespace verbs

std::unique_ptr<Transport> open_verbs(const CandidatePath& path, const TransportParts& parts,
                                      std::shared_ptr<verbs::Nic>& nic) {
  if (!nic) nic = std::make_shared<verbs::Nic>(path, parts);
  return std::make_unique<verbs::NicQueue>(nic, path, parts);
}

}  // namespace railyard
