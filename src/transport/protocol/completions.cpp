#include "transport/protocol/completions.hpp"

namespace railyard {

bool Completions::progress() {
  const std::uint64_t before = done_;
  for (; !steps_.empty(); steps_.pop_front(), ++done_) {
    const Step& step = steps_.front();
    if (step.counter != nullptr && *step.counter < step.mark) break;
    if (step.copy_to) heap_.write(*step.copy_to, step.copy_from.data(), step.copy_from.size());
    if (step.flushes_inbound) heap_.flush_inbound();
    step.flag.raise();
  }
  return done_ != before;
}

}  // namespace railyard
