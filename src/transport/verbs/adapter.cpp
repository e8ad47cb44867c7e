#include "transport/verbs/adapter.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "transport/verbs/pair_link.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace railyard {
namespace verbs {
namespace {

std::size_t receives_for(std::size_t links) { return ReceiveBuffers::kShared + ReceiveBuffers::kEach * links; }

/// A failing queue pair completes each of its requests, so the completion queue must hold them all.
unsigned depth_for(const Device& device, std::size_t links, std::size_t rails) {
  constexpr std::size_t kLeast = 2 * Adapter::kSendBuffers;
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

Adapter::Adapter(const CandidatePath& way, const TransportParts& parts)
    : me_(parts.me),
      settings_(parts.settings),
      device_(way.own.nic),
      most_links_(parts.most_links),
      depth_(depth_for(device_, most_links_, parts.rails)),
      inline_bytes_(inline_bytes_for(most_links_ * parts.rails)),
      buffers_(parts.allocate(kSendBuffers * kPacketBytes, way.numa)),
      send_buffers_(buffers_.bytes(), kPacketBytes),
      buffers_region_(device_.register_local(buffers_.bytes())),
      scratch_region_(device_.register_local(parts.scratch)),
      heap_(device_, way, parts),
      heap_address_(heap_.address()),
      completions_(device_.make_completion_queue(static_cast<int>(depth_ * most_links_ + receives_for(most_links_)))),
      receives_(device_, way.numa, parts.allocate) {}

Adapter::~Adapter() = default;

Link& Adapter::open(int pe, const CandidatePath& way) {
  if (!failure_.empty()) fail(ErrorKind::system, "{}", failure_);
  const auto is_alive = [](const auto& link) { return !link->has_failed(); };
  if (links_.size() >= most_links_ && std::cmp_greater_equal(std::ranges::count_if(links_, is_alive), most_links_)) {
    fail(ErrorKind::system, "{} has all the {} connections that its queues were made for", device_.name(), most_links_);
  }
  const QueuePair::Shape shape{.source = {way.own.port, way.own.gid_index.value_or(0), flow_label(me_, pe, way.stripe)},
                               .depth = depth_,
                               .completions = completions_.get(),
                               .inline_bytes = inline_bytes_,
                               .shared_receives = receives_.shared_queue(),
                               .own_receives = ReceiveBuffers::kEach};
  PairLink& link = *links_.emplace_back(std::make_unique<PairLink>(*this, links_.size(), shape, settings_, way.peer));
  by_pair_number_[link.pair().address().number] = &link;
  receives_.supply(link.pair().get());
  return link;
}

ibv_sge Adapter::part_of(Local local, std::size_t bytes) const {
  const auto length = static_cast<std::uint32_t>(bytes);
  if (local.is_heap()) return {heap_address_ + local.offset(), length, heap_.local_key()};
  return {reinterpret_cast<std::uintptr_t>(local.pointer()), length, scratch_region_->lkey};
}

ibv_sge Adapter::part_of(std::span<const std::byte> packet) const {
  return {reinterpret_cast<std::uintptr_t>(packet.data()), static_cast<std::uint32_t>(packet.size()),
          buffers_region_->lkey};
}

void Adapter::ring() {
  for (PairLink* link : waiting_) link->ring();
  waiting_.clear();
  slots_used_ = 0;
}

bool Adapter::poll(PacketReceiver& receiver) {
  std::array<ibv_wc, 32> completions;
  const int count = ibv_poll_cq(completions_.get(), completions.size(), completions.data());
  if (count < 0) give_up("its completion queue cannot be read");
  for (const ibv_wc& completion : std::span(completions).first(std::max(count, 0))) {
    if ((completion.wr_id & ReceiveBuffers::kMark) != 0) {
      receive(completion, receiver);
    } else {
      links_[completion.wr_id % ReceiveBuffers::kMark]->complete(completion);
    }
  }
  return count > 0;
}

void Adapter::receive(const ibv_wc& completion, PacketReceiver& receiver) {
  PairLink& link = *by_pair_number_.at(completion.qp_num);
  if (completion.status != IBV_WC_SUCCESS) {
    link.fail_with(completion);
  } else if (!link.is_sealed) {
    ++link.counts.packets_received;
    receiver.receive(receives_.packet(completion));
  }
  receives_.recycle(completion, !link.has_failed());
}

void Adapter::watch() {
  while (const std::optional<ibv_async_event> event = device_.next_event()) react(*event);
  const auto is_cut_off = [](const auto& link) { return link->has_failed() && link->port_is_down; };
  if (failure_.empty() && !links_.empty() && std::ranges::all_of(links_, is_cut_off)) give_up("its port is down");
}

void Adapter::react(const ibv_async_event& event) {
  const std::string what = ibv_event_type_str(event.event_type);
  switch (event.event_type) {
    case IBV_EVENT_DEVICE_FATAL:
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_SRQ_ERR: return give_up(what);
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
      for (const auto& link : links_) {
        if (link->pair().get() != event.element.qp) continue;
        link->fail(event.event_type == IBV_EVENT_QP_FATAL ? Link::Health::broken : Link::Health::refused, what);
      }
      return;
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_PORT_ACTIVE: {
      const bool is_down = event.event_type == IBV_EVENT_PORT_ERR;
      log(is_down ? LogLevel::warning : LogLevel::info,
          fmt::format("{}:{} is {}", device_.name(), event.element.port_num, is_down ? "down" : "up"));
      for (const auto& link : links_) {
        if (link->pair().port() == event.element.port_num) link->port_is_down = is_down;
      }
      return;
    }
    case IBV_EVENT_GID_CHANGE:
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
      for (const auto& link : links_) {
        if (link->has_failed() || link->pair().port() != event.element.port_num) continue;
        if (link->pair().has_lost_its_address()) link->fail(Link::Health::broken, "the port has lost that address");
      }
      return;
    default: log(LogLevel::info, fmt::format("{}: {}", device_.name(), what));
  }
}

void Adapter::flush_inbound() {
  if (!heap_.is_reached() || !failure_.empty()) return;
  try {
    heap_.loopback().flush();
  } catch (const Error& error) {
    give_up(error.what());
  }
}

void Adapter::give_up(const std::string& cause) {
  if (failure_.empty()) failure_ = fmt::format("{} has failed: {}", device_.name(), cause);
  for (const auto& link : links_) {
    link->fail(Link::Health::broken, failure_);
    // The proxy is the heap's updater from now on, so no peer's atomic may land any more.
    link->pair().stop();
  }
}

}  // namespace verbs

std::unique_ptr<Transport> open_verbs(const CandidatePath& way, const TransportParts& parts) {
  return std::make_unique<verbs::Adapter>(way, parts);
}

}  // namespace railyard
