#pragma once

#include <railyard/error.hpp>
#include <string>

namespace railyard::bootstrap {

/// The little of PMIx that the bootstrap needs. A plugin implements it, so that nothing else links PMIx. Its calls may
/// block for ever.
class PmixClient {
 public:
  struct Place {
    int rank;
    int size;
    bool one_machine;
  };

  virtual Place place() const = 0;

  /// Collective. Returns the bytes that rank 0 has passed.
  virtual std::string broadcast(std::string bytes) = 0;

  /// A launcher takes an exit without this for a crash. exit() calls it too.
  virtual void disconnect() = 0;

 protected:
  ~PmixClient() = default;
};

}  // namespace railyard::bootstrap

/// The process's one client, which the plugin owns. The first call connects it to the launcher's server.
extern "C" RAILYARD_API railyard::bootstrap::PmixClient* railyard_pmix_client();
