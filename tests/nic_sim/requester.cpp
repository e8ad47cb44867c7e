// The end of a connection that sends requests.

#include <csignal>

#include "nic.hpp"

namespace nic_sim {

void Nic::send_requests(QueuePair& pair) {
  constexpr std::uint64_t kWindowBytes = 4 << 20;
  constexpr unsigned kEndlessRetries = 7;
  while (pair.attributes.qp_state == IBV_QPS_RTS && pair.bytes_unanswered < kWindowBytes &&
         (pair.next || (pair.next = pair.rings.send->next()))) {
    WorkRequest& request = *pair.next;
    if (request.is_fenced && pair.fetches_unanswered != 0) return;
    if (fetches(request.op) && pair.fetches_unanswered >= pair.attributes.max_rd_atomic) return;
    request.is_signalled |= pair.made.sq_sig_all != 0;
    Message message{{.sequence = pair.sent + 1,
                     .op = request.op,
                     .waits_for_a_receive = pair.attributes.rnr_retry == kEndlessRetries,
                     .immediate = request.immediate,
                     .remote = request.remote,
                     .remote_key = request.remote_key,
                     .bytes = request.bytes(),
                     .operand = request.operand,
                     .compare = request.compare}};
    const ibv_wc_status status = gather(pair, request, message.payload);
    if (status != IBV_WC_SUCCESS && !pair.unanswered.empty()) return;  // completions keep their order
    ++pair.sent;
    pair.bytes_unanswered += request.bytes();
    pair.fetches_unanswered += fetches(request.op) ? 1 : 0;
    pair.unanswered.push_back(*std::exchange(pair.next, std::nullopt));
    if (status != IBV_WC_SUCCESS) {
      finish_request(pair, status);
      return stop(pair);
    }
    transmit(pair, std::move(message));
  }
}

ibv_wc_status Nic::gather(const QueuePair& pair, const WorkRequest& request, std::string& data) const {
  constexpr std::uint64_t kLargestMessage = 1 << 30;
  if (request.bytes() > kLargestMessage || (request.op > Op::read && request.bytes() != 8)) return IBV_WC_LOC_LEN_ERR;
  if (fetches(request.op)) return IBV_WC_SUCCESS;
  data = request.inline_data;
  for (const Segment& segment : request.segments) {
    const std::byte* const from = translate(pair, segment, 0);
    if (from == nullptr) return IBV_WC_LOC_PROT_ERR;
    data.append(reinterpret_cast<const char*>(from), segment.length);
  }
  return IBV_WC_SUCCESS;
}

void Nic::take_responses(QueuePair& pair) {
  while (!pair.responses.empty() && wire_passes(pair)) {
    const Message response = std::move(pair.responses.front());
    pair.responses.pop_front();
    while (pair.unanswered.size() > pair.sent - response.header.sequence + 1) finish_request(pair, IBV_WC_SUCCESS);
    ibv_wc_status status = response.header.status;
    if (status == IBV_WC_SUCCESS) status = scatter(pair, pair.unanswered.front().segments, response.payload);
    finish_request(pair, status);
    if (status != IBV_WC_SUCCESS) stop(pair);
  }
}

void Nic::finish_request(QueuePair& pair, ibv_wc_status status) {
  const WorkRequest& request = pair.unanswered.front();
  pair.rings.send->complete(sends_of(pair), request, status);
  pair.bytes_unanswered -= request.bytes();
  pair.fetches_unanswered -= fetches(request.op) ? 1 : 0;
  pair.unanswered.pop_front();
  pair.blocked_since.reset();
}

/// The retries run only while something keeps the peer from answering. A real NIC answers even if its process is slow.
void Nic::watch_retries(QueuePair& pair) {
  const auto peer_can_answer = [&] {
    const Fabric::Pair& peer = fabric().pairs.at(pair.attributes.dest_qp_num);
    return peer.state == Fabric::Pair::State::receives && kill(peer.process, 0) == 0;
  };
  if (pair.unanswered.empty() || pair.attributes.timeout == 0 || (wire_passes(pair) && peer_can_answer())) {
    return pair.blocked_since.reset();
  }
  if (!pair.blocked_since) pair.blocked_since = Clock::now();
  const std::chrono::nanoseconds one_try(std::int64_t{4096} << pair.attributes.timeout);
  if (Clock::now() - *pair.blocked_since < one_try * (pair.attributes.retry_cnt + 1)) return;
  finish_request(pair, IBV_WC_RETRY_EXC_ERR);
  stop(pair);
}

}  // namespace nic_sim
