#pragma once

#include <chrono>
#include <map>

#include "transport/transport.hpp"

namespace railyard {

/// The transports of one queue. Each is opened when a path first needs it.
class TransportSet {
 public:
  /// Takes the first path over the device, and how much of the heap is exposed.
  using Open = std::function<std::unique_ptr<Transport>(const CandidatePath& path, std::size_t exposed)>;

  TransportSet(Open open, std::size_t exposed) : open_(std::move(open)), exposed_(exposed) {}

  /// A device that could not be opened throws the same error for a second, and is then tried again.
  Transport& for_path(const CandidatePath& path);

  const std::vector<std::unique_ptr<Transport>>& all() const { return all_; }

  void expose(std::size_t bytes);

  /// Offers a buffer to each transport, and to those that open later. Returns why a NIC has refused it, if one has.
  std::optional<std::string> add_buffer(const LocalBuffer& buffer);

  /// No new operation may name the buffer. Those under way keep the NICs' keys until release_buffer().
  void withdraw_buffer(const LocalBuffer& buffer) { std::erase(buffers_, &buffer); }
  void release_buffer(const LocalBuffer& buffer);

  const std::vector<const LocalBuffer*>& buffers() const { return buffers_; }

  void ring_doorbell() const {
    for (const auto& transport : all_) transport->ring_doorbell();
  }

 private:
  struct Opened {
    Transport* transport = nullptr;
    std::exception_ptr failure;
    std::chrono::steady_clock::time_point failed_at;
  };

  Open open_;
  std::size_t exposed_;
  std::vector<std::unique_ptr<Transport>> all_;
  std::map<std::string, Opened> by_nic_;
  std::vector<const LocalBuffer*> buffers_;
};

}  // namespace railyard
