#include "transport/transport_set.hpp"

#include "base/error.hpp"
#include "base/log.hpp"

namespace railyard {
namespace {

std::optional<std::string> offer_buffer(Transport& transport, const LocalBuffer& buffer) {
  try {
    transport.add_buffer(buffer);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

Transport& TransportSet::for_path(const CandidatePath& path) {
  constexpr std::chrono::seconds kPause(1);
  Opened& opened = by_nic_[path.own.nic];
  if (opened.transport == nullptr &&
      (!opened.failure || std::chrono::steady_clock::now() - opened.failed_at > kPause)) {
    try {
      opened.transport = all_.emplace_back(open_(path, exposed_)).get();
      for (const LocalBuffer* const buffer : buffers_) {
        if (const auto refusal = offer_buffer(*opened.transport, *buffer)) {
          log(LogLevel::warning, "a registered buffer is staged through host memory, since " + *refusal);
        }
      }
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

std::optional<std::string> TransportSet::add_buffer(const LocalBuffer& buffer) {
  buffers_.push_back(&buffer);
  std::optional<std::string> refusal;
  for (const auto& transport : all_) {
    if (auto cause = offer_buffer(*transport, buffer)) refusal = std::move(cause);
  }
  return refusal;
}

void TransportSet::release_buffer(const LocalBuffer& buffer) {
  for (const auto& transport : all_) transport->release_buffer(buffer);
}

}  // namespace railyard
