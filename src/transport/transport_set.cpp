#include "transport/transport_set.hpp"

#include "base/error.hpp"

namespace railyard {

Transport& TransportSet::for_way(const CandidatePath& way) {
  const auto [entry, is_new] = by_nic_.try_emplace(way.own.nic);
  Opened& opened = entry->second;
  if (is_new) {
    try {
      opened.transport = all_.emplace_back(open_(way, exposed_)).get();
      if (opened.transport->is_updater()) updater_ = opened.transport;
    } catch (const Error&) {
      opened.failure = std::current_exception();
    }
  }
  if (opened.failure) std::rethrow_exception(opened.failure);
  return *opened.transport;
}

void TransportSet::expose(std::size_t bytes) {
  exposed_ = bytes;
  for (const auto& transport : all_) transport->expose(bytes);
}

}  // namespace railyard
