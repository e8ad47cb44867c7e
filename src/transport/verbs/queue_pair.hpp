#pragma once

#include "transport/link.hpp"
#include "transport/verbs/pair_end.hpp"

namespace railyard::verbs {

/// A queue pair that verbs has made, and that the host posts to.
class QueuePair final : public PairEnd {
 public:
  struct Shape {
    Source source;
    unsigned depth;
    ibv_cq* completions;
    unsigned inline_bytes = 0;  ///< It may get less.
    ibv_srq* shared_receives = nullptr;
    unsigned own_receives = 1;
  };

  QueuePair(const Device& device, const Shape& shape, const Settings& settings);

  ibv_qp* get() const { return pair_.get(); }

  /// Returns an errno value.
  int post(ibv_send_wr& chain);

  /// Moves it to the error state, in which it neither sends nor takes anything.
  void stop();

  std::size_t inline_bytes() const { return inline_bytes_; }

 private:
  void create(const Shape& shape);
  int change(ibv_qp_attr& attributes, int mask) override { return ibv_modify_qp(get(), &attributes, mask); }

  std::unique_ptr<ibv_qp, Deleter<ibv_destroy_qp>> pair_;
  std::size_t inline_bytes_ = 0;
};

/// Fills in the opcode and the operands of an update that is_nic_atomic() accepts.
void set_atomic(ibv_send_wr& request, std::uint64_t address, std::uint32_t key, WordUpdate update);

}  // namespace railyard::verbs
