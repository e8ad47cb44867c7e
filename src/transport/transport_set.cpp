#include "transport/transport_set.hpp"

#include "base/error.hpp"

namespace railyard {

Transport& TransportSet::for_path(const CandidatePath& path) {
  const auto [entry, is_new] = by_nic_.try_emplace(path.own.nic);
  Opened& opened = entry->second;
  if (is_new) {
    try {
      opened.transport = all_.emplace_back(open_(path, exposed_)).get();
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
