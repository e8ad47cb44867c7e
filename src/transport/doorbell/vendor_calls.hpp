#pragma once

// The calls that we need of Broadcom's libbnxt_re and AMD's libionic. rdma-core's providers lack them, and no package
// has their headers. Nothing links to these declarations: ProviderLibrary looks each up.

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include <cstddef>
#include <cstdint>

namespace railyard::verbs::bnxt {

struct DoorbellRegion {
  std::uint32_t handle;
  std::uint32_t page;
  std::uint64_t physical_address;
  std::uint64_t* doorbell;
};

struct MemoryRequest {
  void* address;
  std::size_t bytes;
  std::uint32_t access;
  std::uint64_t page_sizes;
  std::uint64_t mask;
  int dmabuf;
};

struct CompletionQueueRequest {
  std::uint64_t handle;
  void* memory;
  std::uint64_t offset;
  std::uint32_t entries;
};

struct QueuePairRequest {
  ibv_qp_type type;
  ibv_qp_cap limits;
  ibv_cq* sends_completions;
  ibv_cq* receives_completions;
  ibv_srq* shared_receives;
  std::uint64_t handle;
  void* doorbell_region;  ///< Null for the context's own.
  void* sends_memory;
  std::uint64_t sends_offset;
  std::uint32_t sends_bytes;  ///< With the table of packet sequence numbers.
  std::uint32_t sends_slots;
  void* receives_memory;
  std::uint64_t receives_offset;
  std::uint32_t send_entry_bytes;
  std::uint32_t table_row_bytes;
  std::uint32_t table_rows;
  std::uint32_t receives_bytes;
  std::uint32_t receives_slots;
  std::uint32_t receive_entry_bytes;
  std::uint64_t mask;
};

}  // namespace railyard::verbs::bnxt

namespace railyard::verbs::ionic {

struct ContextFacts {
  void* doorbell_page;
  std::uint64_t* doorbells;  ///< One for each type of queue.
  std::uint8_t send_type;
  std::uint8_t receive_type;
  std::uint8_t completion_type;
};

struct RingFacts {
  void* entries;
  std::size_t bytes;
  std::uint64_t doorbell_value;  ///< Without the index.
  std::uint16_t mask;
  std::uint8_t depth_log2;
  std::uint8_t stride_log2;
};

struct QueuePairFacts {
  RingFacts receives;
  RingFacts sends;
};

struct CompletionQueueOptions {
  static constexpr std::uint32_t kHasFlags = 1;
  static constexpr std::uint32_t kCollapsed = 1;

  std::uint32_t mask;
  std::uint32_t flags;
};

}  // namespace railyard::verbs::ionic

extern "C" {

// The direct verbs that are proposed for rdma-core have other structures under some of these names, but no call that
// registers memory. So a library that has all of these has the ABI above.
void* bnxt_re_dv_umem_reg(ibv_context* context, railyard::verbs::bnxt::MemoryRequest* request);
int bnxt_re_dv_umem_dereg(void* memory);
int bnxt_re_dv_get_default_db_region(ibv_context* context, railyard::verbs::bnxt::DoorbellRegion* region);
ibv_cq* bnxt_re_dv_create_cq(ibv_context* context, railyard::verbs::bnxt::CompletionQueueRequest* request);
int bnxt_re_dv_destroy_cq(ibv_cq* queue);
ibv_qp* bnxt_re_dv_create_qp(ibv_pd* domain, railyard::verbs::bnxt::QueuePairRequest* request);
int bnxt_re_dv_modify_qp(ibv_qp* pair, ibv_qp_attr* attributes, int mask, std::uint32_t type, std::uint32_t value);
int bnxt_re_dv_query_qp(void* pair, ib_uverbs_qp_attr* attributes);
int bnxt_re_dv_destroy_qp(ibv_qp* pair);

int ionic_dv_get_ctx(railyard::verbs::ionic::ContextFacts* facts, ibv_context* context);
int ionic_dv_get_qp(railyard::verbs::ionic::QueuePairFacts* facts, ibv_qp* pair);
ibv_cq_ex* ionic_dv_create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* request,
                                 railyard::verbs::ionic::CompletionQueueOptions* options);
std::uint8_t ionic_dv_ctx_get_udma_count(ibv_context* context);
int ionic_dv_pd_set_udma_mask(ibv_pd* domain, std::uint8_t mask);
int ionic_dv_pd_set_sqcmb(ibv_pd* domain, bool enable, bool express_doorbell, bool require);
int ionic_dv_pd_set_rqcmb(ibv_pd* domain, bool enable, bool express_doorbell, bool require);
}
