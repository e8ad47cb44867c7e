#include "transport/doorbell/doorbell_wireup.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace railyard::verbs {
namespace {

// A message's first byte. A request holds a PairRequest for each pair, an answer their far ends, a refusal its cause.
constexpr char kRequest = 'q';
constexpr char kAnswer = 'a';
constexpr char kRefusal = 'r';

struct PairRequest {
  std::uint64_t path;  ///< Its index among the candidates, which both ends list alike.
  std::uint32_t flow_label;
  QueuePairAddress address;
};

std::string doorbell_message(char kind, std::string_view text) {
  return (std::string(QueueService::kTag) + kind).append(text);
}

}  // namespace

void DoorbellWireup::receive(int from, std::string_view message) {
  if (message.starts_with(kRequest)) return answer(from, message.substr(1));
  if (kernels_ && !message.empty()) take_answer(from, message.substr(1), message[0] == kRefusal);
}

void DoorbellWireup::answer(int from, std::string_view request) {
  const std::span<Connection> paths = connections_.endpoint(from).wireup().connections();
  std::string reply;
  try {
    std::vector<QueuePairAddress> responders;
    for (const PairRequest& pair : vector_from_bytes<PairRequest>(request)) {
      if (pair.path >= paths.size() || !paths[pair.path].has_link() ||
          paths[pair.path].path().kind != TransportKind::verbs) {
        fail(ErrorKind::remote, "it has no such path; give all PEs one build and the same settings");
      }
      const auto& link = static_cast<const PairLink&>(paths[pair.path].link());
      responders.push_back(
          link.queue().add_responder({link.source().port, link.source().gid_index, pair.flow_label}, pair.address));
    }
    reply = doorbell_message(kAnswer, to_bytes(responders));
  } catch (const Error& error) {
    reply = doorbell_message(kRefusal, error.what());
  }
  connections_.out_of_band().send(from, std::move(reply));
}

bool DoorbellWireup::progress() {
  if (!kernels_) return false;
  bool happened = false;
  if (kernels_->queues.host_rings()) {
    for (KernelPair* const pair : pairs_) happened |= kernels_->queues.ring(*pair);
  }
  if (__atomic_load_n(&kernels_->status.wants_connection[kernels_->queue], __ATOMIC_ACQUIRE) != 0) take_wishes();
  connecting_.remove_if([this](Connecting& peer) { return !ask(peer); });
  if (is_active_) watch();
  return happened;
}

void DoorbellWireup::detach() {
  kernels_.reset();
  connecting_.clear();
  pairs_.clear();
}

void DoorbellWireup::take_wishes() {
  __atomic_store_n(&kernels_->status.wants_connection[kernels_->queue], 0, __ATOMIC_SEQ_CST);
  for (int pe = 0; pe < std::ssize(kernels_->host_routes); ++pe) {
    const bool is_wanted = __atomic_load_n(&kernels_->queues.wanted()[pe], __ATOMIC_SEQ_CST) != 0;
    if (is_wanted && kernels_->host_routes[pe].via.queue == kernels_->queue) want(pe);
  }
}

void DoorbellWireup::want(int pe) {
  if (kernels_->queues.offers()[pe] == 0 && std::ranges::count(connecting_, pe, &Connecting::pe) == 0)
    connecting_.push_back({pe});
}

/// Sends the request once the proxy's connections are up. False if the peer gets no send queues.
bool DoorbellWireup::ask(Connecting& peer) {
  Endpoint& endpoint = connections_.endpoint(peer.pe);
  if (!peer.pairs.empty()) {
    if (peer.waited.elapsed() < settings_.timeout) return true;
    peer.waited = {};
    if (endpoint.excuse_silence()) return true;
    fail(ErrorKind::timeout,
         "no answer in {:g} s from {} about queue pairs for kernels; check that it runs, or raise RAILYARD_TIMEOUT",
         settings_.timeout.count(), endpoint.wireup().name());
  }
  if (!endpoint.is_open()) return true;
  const std::vector<const Connection*> rails = rails_to(peer.pe);
  std::string why = fmt::format("kernels cannot ring {}", endpoint.main().describe());
  try {
    if (!rails.empty()) peer.pairs = kernels_->queues.make_pairs(peer.pe, rails);
    if (!rails.empty()) why = fmt::format("all {} are taken", kernels_->queues.sizes().count);
  } catch (const Error& error) {
    why = error.what();
  }
  if (peer.pairs.empty()) {
    give_up(peer.pe, why);
    return false;
  }
  std::vector<PairRequest> request;
  request.reserve(peer.pairs.size());
  for (const KernelPair* const pair : peer.pairs) {
    const auto path = static_cast<std::uint64_t>(&pair->connection - endpoint.wireup().connections().data());
    request.push_back({path, pair->pair->source().flow_label, pair->pair->address()});
  }
  connections_.out_of_band().send(peer.pe, doorbell_message(kRequest, to_bytes(request)));
  return true;
}

/// One connection for each pair of ports, and first the one to the NIC that updates the peer's heap. A mapped peer gets
/// only atomics.
std::vector<const Connection*> DoorbellWireup::rails_to(int pe) const {
  std::vector<const Connection*> rails;
  for (const Connection& connection : connections_.endpoint(pe).wireup().connections()) {
    const CandidatePath& path = connection.path();
    if (connection.state() != Connection::State::up || path.kind != TransportKind::verbs) continue;
    const auto& link = static_cast<const PairLink&>(connection.link());
    const auto has_its_ports = [&](const Connection* other) { return other->path().has_ports_of(path); };
    if (!link.limits.one_sided || !kernels_->queues.serves(link) || std::ranges::any_of(rails, has_its_ports)) continue;
    if (is_mapped(pe) && (!link.limits.atomics || !rails.empty())) continue;
    rails.insert(link.limits.atomics ? rails.begin() : rails.end(), &connection);
  }
  return rails;
}

void DoorbellWireup::take_answer(int from, std::string_view answer, bool is_refusal) {
  const auto found = std::ranges::find(connecting_, from, &Connecting::pe);
  if (found == connecting_.end()) return;
  const std::vector<KernelPair*> pairs = std::move(found->pairs);
  connecting_.erase(found);
  const auto responders = vector_from_bytes<QueuePairAddress>(answer);
  if (is_refusal || responders.size() != pairs.size())
    return give_up(from, fmt::format("{} (says PE {})", answer, from));
  const unsigned rails = pairs.back()->rail + 1;
  try {
    for (std::size_t each = 0; each < pairs.size(); ++each)
      kernels_->queues.connect(*pairs[each], responders[each], rails, is_mapped(from));
  } catch (const Error& error) {
    return give_up(from, error.what());
  }
  pairs_.insert(pairs_.end(), pairs.begin(), pairs.end());
  detail::RouteBackends via = kernels_->host_routes[from].via;
  if (!is_mapped(from)) via.data = RAILYARD_BACKEND_DOORBELL;
  if (via.atomics == RAILYARD_BACKEND_PROXY && pairs.front()->link.limits.atomics)
    via.atomics = RAILYARD_BACKEND_DOORBELL;
  via.send_queue = pairs.front()->index;
  via.rails = rails;
  via.proxy_fetches =
      std::ranges::any_of(pairs, [](const KernelPair* pair) { return pair->connection.path().flush_own; });
  kernels_->queues.offer(from, via);
}

void DoorbellWireup::give_up(int pe, const std::string& why) {
  const std::string message = fmt::format("PE {} gets no send queue: {}", pe, why);
  if (is_active_ && !is_mapped(pe)) require_as_forced({Doorbell::proxy, message}, settings_);
  log(LogLevel::info, message + ". Kernels reach it through the proxy");
  if (refusal_.empty() && !is_mapped(pe)) refusal_ = message;
  kernels_->queues.offer(pe, kernels_->host_routes[pe].via);
}

void DoorbellWireup::refresh_keys() {
  for (KernelPair* const pair : pairs_) kernels_->queues.refresh_keys(*pair);
}

/// A kernel sees an error only while it waits for that send queue, and it may be waiting for the answer to a put
/// instead. Asking a NIC takes its firmware's time, so the pairs are asked in turn.
void DoorbellWireup::watch() {
  constexpr Seconds kBetweenQueries{0.01};
  SendQueues& queues = kernels_->queues;
  if (const std::uint32_t failed = __atomic_load_n(&kernels_->status.failed_send_queue, __ATOMIC_ACQUIRE);
      failed != 0) {
    throw queues.failure_of(queues.pair(failed - 1));
  }
  if (pairs_.empty() || since_watch_.elapsed() < kBetweenQueries) return;
  since_watch_ = {};
  KernelPair& pair = *pairs_[watched_++ % pairs_.size()];
  if (pair.pair->has_stopped()) throw queues.failure_of(pair);
  queues.refresh_keys(pair);  // its connection may have been down when the heap grew
}

}  // namespace railyard::verbs
