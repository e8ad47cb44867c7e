#include "transport/verbs/loopback.hpp"

#include <cstring>

#include "base/backoff.hpp"
#include "base/error.hpp"

namespace railyard::verbs {

Loopback::Loopback(const Device& device, Source source, std::uint64_t heap, const std::uint32_t& heap_key,
                   const Settings& settings)
    : heap_(heap),
      heap_key_(heap_key),
      timeout_(settings.timeout / 4),
      result_(allocate_pages(2 * sizeof(std::uint64_t), std::nullopt)),
      result_region_(device.register_remote(result_.bytes())),
      completions_(device.make_completion_queue(2)),
      pair_(device, {source, 1, completions_.get()}, settings) {
  pair_.connect(pair_.address());
}

void Loopback::flush() {
  ibv_send_wr request{.opcode = IBV_WR_RDMA_READ, .wr = {.rdma = {heap_, heap_key_}}};
  run(request);
}

bool Loopback::adds_right() {
  constexpr std::uint64_t kAddend = 0x0102030405060708;
  auto* const word = reinterpret_cast<std::uint64_t*>(result_.data()) + 1;
  *word = 1;
  ibv_send_wr request{};
  set_atomic(request, reinterpret_cast<std::uintptr_t>(word), result_region_->rkey, {WordOp::add, 8, kAddend, 0});
  return run(request) == 1 && run(request) == 1 + kAddend;
}

std::uint64_t Loopback::atomic(std::uint64_t offset, WordUpdate update) {
  if (update.width == 4) return read_and_write(offset, update);
  if (is_nic_atomic(update)) return nic_atomic(offset, update);
  for (std::uint64_t guess = 0;;) {
    const std::uint64_t seen = nic_atomic(offset, {WordOp::compare_swap, 8, detail::updated(guess, update), guess});
    if (std::exchange(guess, seen) == seen) return seen;
  }
}

std::uint64_t Loopback::nic_atomic(std::uint64_t offset, WordUpdate update) {
  ibv_send_wr request{};
  set_atomic(request, heap_ + offset, heap_key_, update);
  return run(request);
}

std::uint32_t Loopback::read_and_write(std::uint64_t offset, WordUpdate update) {
  const auto transfer = [&](ibv_wr_opcode opcode) {
    ibv_send_wr request{.opcode = opcode, .wr = {.rdma = {heap_ + offset, heap_key_}}};
    run(request, sizeof(std::uint32_t));
  };
  transfer(IBV_WR_RDMA_READ);
  std::uint32_t old = 0;
  std::memcpy(&old, result_.data(), sizeof old);
  // A compare-and-swap that fails must not store: a lock's holder may be releasing it with a plain put.
  if (const std::uint32_t next = detail::updated(old, update); next != old) {
    std::memcpy(result_.data(), &next, sizeof next);
    transfer(IBV_WR_RDMA_WRITE);
  }
  return old;
}

std::uint64_t Loopback::run(ibv_send_wr& request, std::uint32_t bytes) {
  ibv_sge result{reinterpret_cast<std::uintptr_t>(result_.data()), bytes, result_region_->lkey};
  request.sg_list = &result;
  request.num_sge = 1;
  request.send_flags = IBV_SEND_SIGNALED;
  const bool is_posted = pair_.post(request) == 0;
  request.sg_list = nullptr;

  ibv_wc completion{.status = IBV_WC_GENERAL_ERR};
  Stopwatch waited;
  for (Backoff backoff; is_posted && ibv_poll_cq(completions_.get(), 1, &completion) == 0; backoff.wait()) {
    if (!backoff.spinning() && waited.elapsed() > timeout_) {
      completion.status = IBV_WC_RESP_TIMEOUT_ERR;
      break;
    }
  }
  if (completion.status != IBV_WC_SUCCESS) {
    fail(ErrorKind::system, "{} cannot reach this PE's own heap by loopback: {}; check the port and the kernel's log",
         pair_.describe(), ibv_wc_status_str(completion.status));
  }
  return *reinterpret_cast<const std::uint64_t*>(result_.data());
}

}  // namespace railyard::verbs
