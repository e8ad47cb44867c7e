#include "transport/transport_set.hpp"

#include "base/error.hpp"

namespace railyard {

Transport& TransportSet::for_path(const CandidatePath& path) {
  constexpr std::chrono::seconds kPause(1);
  Opened& opened = by_nic_[path.own.nic];
  if (opened.transport == nullptr &&
      (!opened.failure || std::chrono::steady_clock::now() - opened.failed_at > kPause)) {
    try {
      opened.transport = all_.emplace_back(open_(path, exposed_)).get();
    } catch (const Error&) {
      opened.failure = std::current_exception();
      opened.failed_at = std::chrono::steady_clock::now();
    }
  }
  if (opened.transport == nullptr) std::rethrow_exception(opened.failure);
  return *opened.transport;
}

void TransportSet::expose(std::size_t bytes) {
  exposed_ = bytes;
  for (const auto& transport : all_) transport->expose(bytes);
}

}  // namespace railyard
