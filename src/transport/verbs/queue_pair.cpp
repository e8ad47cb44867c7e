#include "transport/verbs/queue_pair.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace railyard::verbs {

QueuePair::QueuePair(const Device& device, const Shape& shape, const Settings& settings)
    : PairEnd(device, shape.source, settings) {
  create(shape);
  initialise(pair_->qp_num);
}

void QueuePair::create(const Shape& shape) {
  // No attribute gives the inline capacity: ask for less until the device agrees.
  for (unsigned wanted = shape.inline_bytes;; wanted = wanted > 16 ? wanted / 2 : 0) {
    ibv_qp_init_attr attributes{.send_cq = shape.completions,
                                .recv_cq = shape.completions,
                                .srq = shape.shared_receives,
                                .cap = {.max_send_wr = shape.depth,
                                        .max_recv_wr = shape.own_receives,
                                        .max_send_sge = 1,
                                        .max_recv_sge = 1,
                                        .max_inline_data = wanted},
                                .qp_type = IBV_QPT_RC};
    pair_.reset(ibv_create_qp(device().domain(), &attributes));
    inline_bytes_ = std::min<std::size_t>(attributes.cap.max_inline_data, Link::kMostInlineBytes);
    if (pair_) return;
    if (wanted == 0) device().fail("make a reliable queue pair", errno);
  }
}

int QueuePair::post(ibv_send_wr& chain) {
  ibv_send_wr* refused = nullptr;
  return ibv_post_send(pair_.get(), &chain, &refused);
}

void QueuePair::stop() {
  ibv_qp_attr attributes{.qp_state = IBV_QPS_ERR};
  // A device that has died refuses, and is silent anyway.
  if (const int code = ibv_modify_qp(pair_.get(), &attributes, IBV_QP_STATE); code != 0 && code != EIO) {
    device().fail(fmt::format("stop a queue pair on port {}", port()), code);
  }
}

void set_atomic(ibv_send_wr& request, std::uint64_t address, std::uint32_t key, WordUpdate update) {
  if (update.op == WordOp::compare_swap) {
    request.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
    request.wr.atomic = {address, update.expected, update.operand, key};
  } else if (update.op == WordOp::add) {
    request.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
    request.wr.atomic = {address, update.operand, 0, key};
  } else {
    // An add of 0 would write the word back, and so could undo a neighbour's store.
    request.opcode = IBV_WR_RDMA_READ;
    request.wr.rdma = {address, key};
  }
}

}  // namespace railyard::verbs
