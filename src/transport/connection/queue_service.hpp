#pragma once

#include <string_view>

namespace railyard {

/// Further work that shares a queue's lock, its turns and its out-of-band channel.
class QueueService {
 public:
  /// Its messages start with this, as none of Wireup's does.
  static constexpr std::string_view kTag = "\xff\xff\xff\xff";

  virtual ~QueueService() = default;

  /// `message` is without the tag.
  virtual void receive(int from, std::string_view message) = 0;

  /// True if anything happened.
  virtual bool progress() = 0;
};

}  // namespace railyard
