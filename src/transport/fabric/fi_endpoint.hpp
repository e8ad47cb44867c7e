#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <memory>
#include <string>

#include "base/shared_library.hpp"
#include "transport/fabric/fabric_transport.hpp"

namespace railyard::fabric {

/// Registered memory, as local calls and peers name it.
struct Registration {
  void* descriptor = nullptr;
  std::uint64_t key = 0;
  std::uint64_t address = 0;  ///< Of its first byte.
};

/// A reliable endpoint with its one completion queue and its registrations. The library is loaded only here, since it
/// and its providers are slow to start.
class FiEndpoint {
 public:
  static constexpr std::size_t kQueueEntries = 128;

  /// With a `gpu`, it throws unless the provider can reach that GPU's memory.
  FiEndpoint(const FabricChoice& choice, std::optional<HeapGpu> gpu);

  fid_ep* get() const { return endpoint_.get(); }
  fid_cq* completions() const { return completions_.get(); }

  bool has_rma() const { return (chosen_.caps & FI_RMA) != 0; }
  bool sends_after_writes() const {
    return (chosen_.tx_attr->msg_order & chosen_.rx_attr->msg_order & FI_ORDER_SAW) != 0;
  }
  bool needs_local_keys() const { return has_mode(FI_MR_LOCAL); }
  bool pins_pages() const { return has_mode(FI_MR_ALLOCATED); }
  std::size_t largest_transfer() const { return chosen_.ep_attr->max_msg_size; }

  /// Does nothing where the provider needs no keys for local memory.
  void* register_local(std::span<std::byte> memory);

  Registration register_remote(std::span<std::byte> memory, std::optional<HeapGpu> gpu);

  /// An error that belongs to no operation.
  std::optional<std::string> next_error() const;

  std::string address() const;
  fi_addr_t add_peer(std::string_view address);

  /// As in "tcp on eth0 (fi_sockaddr_in://192.0.2.1:4711)".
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

  Info find_provider(const FabricChoice& choice, bool wants_gpu_memory) const;
  fi_info& choose(const FabricChoice& choice) const;
  std::uint32_t api_version() const;
  void open_event_queue();
  void prepare_for(HeapGpu gpu);
  bool has_mode(int bit) const { return (chosen_.domain_attr->mr_mode & bit) != 0; }
  fid_mr* add_region(std::span<std::byte> memory, std::uint64_t access, std::optional<HeapGpu> gpu);

  SharedLibrary library_;
  Info offers_;
  fi_info& chosen_;
  std::unique_ptr<fid_fabric, Close> fabric_;
  std::unique_ptr<fid_domain, Close> domain_;
  std::unique_ptr<fid_av, Close> peers_;
  std::unique_ptr<fid_cq, Close> completions_;
  std::unique_ptr<fid_eq, Close> events_;

  /// A region must outlive the endpoint's operations, unless it is bound to the endpoint, which must then outlive it.
  std::vector<std::unique_ptr<fid_mr, Close>> regions_;
  std::unique_ptr<fid_ep, Close> endpoint_;
  std::vector<std::unique_ptr<fid_mr, Close>> bound_regions_;
};

}  // namespace railyard::fabric
