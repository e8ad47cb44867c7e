// The end of a connection that executes requests. A plain write may land before any earlier request, under
// --reorder or by relaxed ordering. All else waits for the requests before it, and responses keep their order.

#include "nic.hpp"

namespace nic_sim {

void Nic::execute_requests(QueuePair& pair) {
  const bool is_connected = pair.attributes.qp_state == IBV_QPS_RTR || pair.attributes.qp_state == IBV_QPS_RTS;
  if (pair.inbound.empty() || !is_connected) return;
  if (fabric().pairs.at(pair.inbound.front().message.header.from).state == Fabric::Pair::State::stopped) {
    return pair.inbound.clear();
  }
  if (!wire_passes(pair) || pair.inbound.front().message.header.from != pair.attributes.dest_qp_num) return;

  bool earlier_are_done = true;
  for (QueuePair::Inbound& inbound : pair.inbound) {
    const Message::Header& header = inbound.message.header;
    if (!inbound.is_done && (earlier_are_done || inbound.may_pass)) {
      inbound.is_done = header.is_plain_write() ? place(pair, inbound) : execute(pair, inbound.message);
    }
    earlier_are_done &= inbound.is_done;
    if (header.status != IBV_WC_SUCCESS) break;
  }

  while (!pair.inbound.empty() && pair.inbound.front().is_done) {
    Message response = std::move(pair.inbound.front().message);
    pair.inbound.pop_front();
    const ibv_wc_status status = response.header.status;
    const bool has_data = fetches(response.header.op) && status == IBV_WC_SUCCESS;
    const bool next_covers_it = !pair.inbound.empty() && pair.inbound.front().is_done;
    if (status == IBV_WC_SUCCESS && !has_data && next_covers_it) continue;
    response.header.is_response = true;
    if (!has_data) response.payload.clear();
    transmit(pair, std::move(response));
    // A pair that is connected to itself reports the error as the requester.
    if (status == IBV_WC_SUCCESS || status == IBV_WC_RNR_RETRY_EXC_ERR || pair.attributes.dest_qp_num == pair.number)
      continue;
    pair.context->raise(status == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR,
                        pair.made.user_handle);
    stop(pair);
  }
  if (!pair.inbound.empty()) holding_.insert(pair.number);
}

/// Null after it has set the request's status, or if the request is empty.
std::byte* Nic::target_of(const QueuePair& pair, Message::Header& request) const {
  const unsigned access = request.op == Op::write  ? IBV_ACCESS_REMOTE_WRITE
                          : request.op == Op::read ? IBV_ACCESS_REMOTE_READ
                                                   : IBV_ACCESS_REMOTE_ATOMIC;
  if (request.bytes == 0) return nullptr;
  if (request.op > Op::read && request.remote % 8 != 0) {
    request.status = IBV_WC_REM_INV_REQ_ERR;
    return nullptr;
  }
  const Segment segment{request.remote, request.remote_key, static_cast<std::uint32_t>(request.bytes)};
  std::byte* const target =
      (pair.attributes.qp_access_flags & access) != 0 ? translate(pair, segment, access) : nullptr;
  if (target == nullptr) request.status = IBV_WC_REM_ACCESS_ERR;
  return target;
}

/// True once the write has landed or failed.
bool Nic::place(QueuePair& pair, QueuePair::Inbound& write) {
  std::byte* const target = target_of(pair, write.message.header);
  if (target == nullptr) return true;
  const std::string& data = write.message.payload;
  const std::size_t middle = (write.message.header.remote + data.size() / 2) / 64 * 64 - write.message.header.remote;
  const std::array<std::size_t, 3> bounds{0, middle < data.size() ? middle : 0, data.size()};
  const Clock::time_point now = Clock::now();
  for (const unsigned half : {0, 1}) {
    if (now < write.due.at(half) || std::exchange(write.has_landed.at(half), true)) continue;
    std::memcpy(target + bounds.at(half), data.data() + bounds.at(half), bounds.at(half + 1) - bounds.at(half));
  }
  return write.has_landed[0] && write.has_landed[1];
}

/// False if it must wait for a receive.
bool Nic::execute(QueuePair& pair, Message& request) {
  Message::Header& header = request.header;
  if (!fetches(header.op)) return use_receive(pair, request);
  std::byte* const target = target_of(pair, header);
  if (target == nullptr) return true;
  request.payload.assign(reinterpret_cast<const char*>(target), header.bytes);
  if (header.op == Op::read) return true;
  // As on most NICs, this is atomic with no other device and no processor.
  const auto old = load_le<std::uint64_t>(reinterpret_cast<const std::byte*>(request.payload.data()));
  if (header.op == Op::fetch_add) store_le(target, old + header.operand);
  if (header.op == Op::compare_swap && old == header.compare) store_le(target, header.operand);
  return true;
}

bool Nic::use_receive(QueuePair& pair, Message& request) {
  Message::Header& header = request.header;
  std::byte* const target = header.op == Op::write ? target_of(pair, header) : nullptr;
  if (header.status != IBV_WC_SUCCESS) return true;
  ReceiveRing* const ring =
      pair.made.is_srq != 0 ? shared_queues_.at(pair.made.srq_handle).get() : pair.rings.receive.get();
  const std::optional<Receive> receive = ring != nullptr ? ring->next() : std::nullopt;
  if (!receive) {
    if (!header.waits_for_a_receive) header.status = IBV_WC_RNR_RETRY_EXC_ERR;
    return !header.waits_for_a_receive;
  }
  if (target != nullptr) std::memcpy(target, request.payload.data(), header.bytes);
  const ibv_wc_status status =
      header.op == Op::send ? scatter(pair, receive->segments, request.payload) : IBV_WC_SUCCESS;
  pair.rings.send->complete(receives_of(pair), *receive,
                            {status, header.op, static_cast<std::uint32_t>(header.bytes), header.immediate});
  if (status != IBV_WC_SUCCESS)
    header.status = status == IBV_WC_LOC_LEN_ERR ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_REM_OP_ERR;
  return true;
}

}  // namespace nic_sim
