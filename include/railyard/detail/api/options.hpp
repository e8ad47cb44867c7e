#pragma once

#include <string>
#include <vector>

namespace railyard::detail {

struct ApiOptions {
  /// A value for one of our settings, which a variable of another library gives. Ours wins, and then the first of
  /// these.
  struct Fallback {
    std::string setting;
    std::string value;
    std::string source;
  };

  std::vector<Fallback> fallbacks;
  bool shares_image = false;  ///< Makes the executable's variables symmetric. The heap must be in host memory.
};

}  // namespace railyard::detail
