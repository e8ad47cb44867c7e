#include "nic.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace nic_sim {

using namespace std::chrono_literals;

Context::~Context() {
  if (events >= 0) close(events);
}

void Context::raise(ibv_event_type type, std::uint64_t element) const {
  const ib_uverbs_async_event_desc event{.element = element, .event_type = type};
  send(events, &event, sizeof event, MSG_NOSIGNAL | MSG_DONTWAIT);
}

Nic& Nic::instance() {
  static Nic* const nic = new Nic;  // never freed, since its thread runs until the process ends
  return *nic;
}

void Nic::open_device(int descriptor, unsigned device) {
  const std::lock_guard lock(mutex_);
  contexts_[descriptor] = std::make_shared<Context>(device);
}

bool Nic::is_device(int descriptor) {
  const std::lock_guard lock(mutex_);
  return contexts_.contains(descriptor);
}

void Nic::ring(const Doorbell& doorbell) {
  const std::lock_guard lock(mutex_);
  try {
    switch (doorbell.ring) {
      case Doorbell::Ring::send:
        pairs_.at(doorbell.number).last_doorbell = doorbell.value;
        pairs_.at(doorbell.number).rings.send->ring(doorbell.index);
        return schedule(pairs_.at(doorbell.number));
      case Doorbell::Ring::receive: pairs_.at(doorbell.number).rings.receive->producer = doorbell.index; return;
      case Doorbell::Ring::shared_receive: shared_queues_.at(doorbell.number)->producer = doorbell.index; return;
      case Doorbell::Ring::completion: completion_queues_.at(doorbell.number).ring.consumer = doorbell.index; return;
      case Doorbell::Ring::other: return;
    }
  } catch (const std::out_of_range&) {
    reject("a doorbell names queue " + std::to_string(doorbell.number) + ", which does not exist");
  }
}

void Nic::schedule(const QueuePair& pair) {
  if (ready_.empty()) wire_->wake();
  ready_.insert(pair.number);
}

void Nic::start() {
  if (wire_) return;
  wire_.emplace();
  for (unsigned device = 0; device < fabric().device_count(); ++device) {
    ports_down_.push_back(fabric().ports.at(device) == Fabric::Port::down);
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([this] { run(); }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Nic::run() {
  constexpr auto kTick = 5ms;
  constexpr auto kHold = 50us;
  pthread_setname_np(pthread_self(), "nic-sim");
  // A NIC does not wait for a core. Where this is refused, programs that spin make it slower.
  const sched_param lowest{.sched_priority = 1};
  pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest);
  std::unique_lock lock(mutex_);
  Clock::time_point next_tick;
  Clock::time_point next_look;
  for (;;) {
    wire_->wait(lock, !ready_.empty() ? 0us : holding_.empty() ? kTick : kHold);
    wire_->receive([this](Message message) { deliver(std::move(message)); });
    const Clock::time_point now = Clock::now();
    if (now >= next_tick) {
      next_tick = now + kTick;
      tick();
    }
    if (now >= next_look) {
      next_look = now + kHold;
      ready_.merge(std::exchange(holding_, {}));
    }
    for (const std::uint32_t number : std::exchange(ready_, {})) {
      const auto found = pairs_.find(number);
      if (found == pairs_.end()) continue;
      QueuePair& pair = found->second;
      execute_requests(pair);
      take_responses(pair);
      send_requests(pair);
      if (pair.attributes.qp_state == IBV_QPS_ERR) flush(pair);
      if (!pair.unanswered.empty() || !pair.inbound.empty()) ticking_.insert(number);
    }
  }
}

void Nic::tick() {
  for (unsigned device = 0; device < ports_down_.size(); ++device) {
    const bool is_down = fabric().ports.at(device) == Fabric::Port::down;
    if (ports_down_[device] == is_down) continue;
    ports_down_[device] = is_down;
    for (const auto& [descriptor, context] : contexts_) {
      if (context->device == device) context->raise(is_down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE, 1);
    }
  }
  for (auto& [number, queue] : completion_queues_) {
    if (queue.ring.has_overrun && !std::exchange(queue.has_reported_overrun, true)) {
      queue.context->raise(IBV_EVENT_CQ_ERR, queue.user_handle);
    }
  }
  for (const std::uint32_t number : std::exchange(ticking_, {})) {
    if (!pairs_.contains(number)) continue;
    watch_retries(pairs_.at(number));
    ready_.insert(number);
  }
}

void Nic::deliver(Message message) {
  constexpr std::uint64_t kLongestDelay = 400;  // microseconds
  const auto found = pairs_.find(message.header.to);
  if (found == pairs_.end() || found->second.attributes.qp_state == IBV_QPS_ERR) return;
  QueuePair& pair = found->second;
  ready_.insert(pair.number);
  if (message.header.is_response) return pair.responses.push_back(std::move(message));
  QueuePair::Inbound& inbound = pair.inbound.emplace_back(QueuePair::Inbound{std::move(message)});
  const Message::Header& header = inbound.message.header;
  if (!header.is_plain_write()) return;
  if (reorder_seed() == 0) {
    // PCIe lets a write to a region with relaxed ordering pass those that are still on their way.
    const auto region = regions_.find(header.remote_key);
    inbound.may_pass = region != regions_.end() && (region->second.access & IBV_ACCESS_RELAXED_ORDERING) != 0;
    for (auto earlier = std::next(pair.inbound.rbegin()); inbound.may_pass && earlier != pair.inbound.rend();
         ++earlier) {
      if (earlier->due[0] != Clock::time_point()) break;
      earlier->due.fill(Clock::now() + std::chrono::microseconds(kLongestDelay));
    }
    return;
  }
  inbound.may_pass = true;
  // A short write is one packet, so its halves land together.
  const auto delay = [this] { return std::chrono::microseconds(random_() % 2 == 0 ? 0 : random_() % kLongestDelay); };
  inbound.due.fill(Clock::now() + delay());
  if (inbound.message.payload.size() > 4096) inbound.due[0] = Clock::now() + delay();
}

void Nic::transmit(const QueuePair& pair, Message message) {
  message.header.from = pair.number;
  message.header.to = pair.attributes.dest_qp_num;
  if (pairs_.contains(message.header.to)) return deliver(std::move(message));
  if (message.header.to >= fabric().pairs.size()) return;
  if (const int process = fabric().pairs.at(message.header.to).process) wire_->send(process, std::move(message));
}

void Nic::stop(QueuePair& pair) {
  if (std::exchange(pair.attributes.qp_state, IBV_QPS_ERR) == IBV_QPS_ERR) return;
  fabric().pairs.at(pair.number).state = Fabric::Pair::State::stopped;
  pair.inbound.clear();
  pair.responses.clear();
  flush(pair);
  pair.rings.send->report_stop(sends_of(pair), receives_of(pair));
}

void Nic::flush(QueuePair& pair) {
  SendRing& ring = *pair.rings.send;
  while (!pair.unanswered.empty()) finish_request(pair, IBV_WC_WR_FLUSH_ERR);
  for (; pair.next || (pair.next = ring.next()); pair.next.reset()) {
    ring.complete(sends_of(pair), *pair.next, IBV_WC_WR_FLUSH_ERR);
  }
  while (const auto receive = pair.rings.receive ? pair.rings.receive->next() : std::nullopt) {
    ring.complete(receives_of(pair), *receive, {IBV_WC_WR_FLUSH_ERR});
  }
}

/// False too if the pair was given the GID of another port than its peer's.
bool Nic::wire_passes(const QueuePair& pair) const {
  if (pair.attributes.dest_qp_num >= fabric().pairs.size()) return false;
  const unsigned own = pair.context->device;
  const unsigned peer = fabric().pairs.at(pair.attributes.dest_qp_num).device;
  if (pair.attributes.ah_attr.grh.dgid.raw[15] != peer + 1) return false;
  static const bool is_routed = has_fault("routed");
  if (is_routed && own != peer && pair.attributes.ah_attr.grh.hop_limit < 2) return false;
  if (own == peer) return fabric().ports.at(own) != Fabric::Port::down;
  return fabric().ports.at(own) == Fabric::Port::up && fabric().ports.at(peer) == Fabric::Port::up;
}

/// Null unless the key is of the pair's domain, has these rights and covers the bytes.
std::byte* Nic::translate(const QueuePair& pair, Segment segment, unsigned access) const {
  const auto found = regions_.find(segment.key);
  if (found == regions_.end()) return nullptr;
  const Region& region = found->second;
  const std::uint64_t offset = segment.address - region.iova;
  const bool is_allowed = region.domain == pair.made.pd_handle && (region.access & access) == access &&
                          offset <= region.length && segment.length <= region.length - offset;
  return is_allowed ? reinterpret_cast<std::byte*>(region.start + offset) : nullptr;
}

ibv_wc_status Nic::scatter(const QueuePair& pair, const std::vector<Segment>& segments, std::string_view data) const {
  for (const Segment& segment : segments) {
    if (data.empty()) break;
    std::byte* const to = translate(pair, segment, IBV_ACCESS_LOCAL_WRITE);
    if (to == nullptr) return IBV_WC_LOC_PROT_ERR;
    data.remove_prefix(data.copy(reinterpret_cast<char*>(to), segment.length));
  }
  return data.empty() ? IBV_WC_SUCCESS : IBV_WC_LOC_LEN_ERR;
}

}  // namespace nic_sim
