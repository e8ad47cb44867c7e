#pragma once

#include <map>

#include "transport/transport.hpp"

namespace railyard {

/// The transports that a PE has opened. Each is opened when a way first needs it.
class TransportSet {
 public:
  /// Takes the first way over the device, and how much of the heap is exposed.
  using Open = std::function<std::unique_ptr<Transport>(const CandidatePath& way, std::size_t exposed)>;

  TransportSet(Open open, std::size_t exposed) : open_(std::move(open)), exposed_(exposed) {}

  /// A device that could not be opened is not tried again, and throws the same error each time.
  Transport& for_way(const CandidatePath& way);

  const std::vector<std::unique_ptr<Transport>>& all() const { return all_; }

  /// Null unless a NIC is the heap's updater.
  Transport* updater() const { return updater_ != nullptr && updater_->is_updater() ? updater_ : nullptr; }

  void expose(std::size_t bytes);

 private:
  struct Opened {
    Transport* transport = nullptr;
    std::exception_ptr failure;
  };

  Open open_;
  std::size_t exposed_;
  std::vector<std::unique_ptr<Transport>> all_;
  std::map<std::string, Opened> by_nic_;
  Transport* updater_ = nullptr;
};

}  // namespace railyard
