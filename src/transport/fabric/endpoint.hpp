#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <memory>
#include <string>

#include "base/shared_library.hpp"

namespace railyard::fabric {

/// A reliable endpoint of libfabric's tcp provider, with its one completion queue. The library is loaded only
/// here, since it and its providers are slow to start.
class Endpoint {
 public:
  /// An empty `interface` means the fastest one that leaves the machine.
  explicit Endpoint(const std::string& interface);

  fid_ep* get() const { return endpoint_.get(); }
  fid_cq* completions() const { return completions_.get(); }

  std::string address() const;
  fi_addr_t add_peer(std::string_view address);

  /// As in "eth0 (fi_sockaddr_in://192.0.2.1:4711)".
  std::string describe() const;
  std::string to_text(std::string_view address) const;
  std::string error_text(long code) const;

  /// Throws if `result` is a negative libfabric error.
  void check(long result, const char* action) const;

 private:
  struct Close {
    void operator()(auto* object) const { fi_close(&object->fid); }
  };
  using Info = std::unique_ptr<fi_info, void (*)(fi_info*)>;

  Info find_providers() const;
  fi_info& choose(const std::string& interface) const;

  SharedLibrary library_;
  Info providers_;
  fi_info& chosen_;
  std::unique_ptr<fid_fabric, Close> fabric_;
  std::unique_ptr<fid_domain, Close> domain_;
  std::unique_ptr<fid_av, Close> peers_;
  std::unique_ptr<fid_cq, Close> completions_;
  std::unique_ptr<fid_ep, Close> endpoint_;
};

}  // namespace railyard::fabric
