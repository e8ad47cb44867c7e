// Stand-ins for what Broadcom's and AMD's own libraries have beyond rdma-core's providers. They share Railyard's
// declarations of those calls, so they cannot show that the real libraries agree with them.

#pragma GCC visibility push(default)
#include "../../src/transport/doorbell/vendor_calls.hpp"
#pragma GCC visibility pop

#include "nic.hpp"

using nic_sim::Nic;
using nic_sim::reject;
namespace bnxt = railyard::verbs::bnxt;
namespace ionic = railyard::verbs::ionic;

namespace {

using Memory = std::span<std::byte>;

std::byte* place_in(void* memory, std::uint64_t offset, std::size_t bytes) {
  if (memory == nullptr || offset + bytes > static_cast<Memory*>(memory)->size())
    reject("a queue lies outside its memory");
  return static_cast<Memory*>(memory)->data() + offset;
}

}  // namespace

void* bnxt_re_dv_umem_reg(ibv_context* /*context*/, bnxt::MemoryRequest* request) {
  if (reinterpret_cast<std::uintptr_t>(request->address) % 4096 != 0)
    reject("a queue's memory is not aligned to a page");
  return new Memory(static_cast<std::byte*>(request->address), request->bytes);
}

int bnxt_re_dv_umem_dereg(void* memory) {
  delete static_cast<Memory*>(memory);
  return 0;
}

int bnxt_re_dv_get_default_db_region(ibv_context* /*context*/, bnxt::DoorbellRegion* region) {
  region->doorbell = static_cast<std::uint64_t*>(Nic::map_doorbell_page());
  return 0;
}

ibv_cq* bnxt_re_dv_create_cq(ibv_context* context, bnxt::CompletionQueueRequest* request) {
  constexpr std::uint32_t kEntryBytes = 32;
  if (request->entries != 1) reject("only collapsed completion queues are simulated for direct verbs");
  std::byte* const entry = place_in(request->memory, request->offset, kEntryBytes);
  return new ibv_cq{.context = context,
                    .handle = Nic::instance().make_collapsed_queue(context->cmd_fd, entry, kEntryBytes)};
}

int bnxt_re_dv_destroy_cq(ibv_cq* queue) {
  return Nic::instance().destroy_queue(std::unique_ptr<ibv_cq>(queue)->handle);
}

ibv_qp* bnxt_re_dv_create_qp(ibv_pd* domain, bnxt::QueuePairRequest* request) {
  const std::uint32_t slots = request->sends_slots;
  if (request->type != IBV_QPT_RC || slots % 256 != 0 || request->table_rows != std::bit_ceil(slots) / 2 ||
      request->sends_bytes < slots * 16 + request->table_rows * request->table_row_bytes) {
    reject("a queue pair's ring has the wrong shape");
  }
  place_in(request->receives_memory, request->receives_offset, request->receives_bytes);
  const nic_sim::RingPlace place{place_in(request->sends_memory, request->sends_offset, request->sends_bytes), slots};
  const std::uint32_t number = Nic::instance().make_direct_pair(domain->context->cmd_fd, domain->handle,
                                                                request->sends_completions->handle, place);
  errno = ENOMEM;
  return number != 0 ? new ibv_qp{.context = domain->context, .qp_num = number} : nullptr;
}

int bnxt_re_dv_modify_qp(ibv_qp* pair, ibv_qp_attr* attributes, int mask, std::uint32_t /*type*/,
                         std::uint32_t /*value*/) {
  return Nic::instance().modify_direct_pair(pair->qp_num, *attributes, mask);
}

int bnxt_re_dv_query_qp(void* pair, ib_uverbs_qp_attr* attributes) {
  attributes->qp_state = Nic::instance().state_of(static_cast<ibv_qp*>(pair)->qp_num);
  return 0;
}

int bnxt_re_dv_destroy_qp(ibv_qp* pair) {
  Nic::instance().destroy_direct_pair(std::unique_ptr<ibv_qp>(pair)->qp_num);
  return 0;
}

int ionic_dv_get_ctx(ionic::ContextFacts* facts, ibv_context* /*context*/) {
  void* const page = Nic::map_doorbell_page();
  *facts = {page, static_cast<std::uint64_t*>(page), 3, 4, 5};  // the types of ionic.cpp
  return 0;
}

int ionic_dv_get_qp(ionic::QueuePairFacts* facts, ibv_qp* pair) {
  constexpr std::uint8_t kStrideLog2 = 6;
  const nic_sim::RingPlace ring = Nic::instance().ring_of(pair->qp_num);
  facts->sends = {ring.start,
                  std::size_t{ring.entries} << kStrideLog2,
                  std::uint64_t{pair->qp_num} << 24,
                  static_cast<std::uint16_t>(ring.entries - 1),
                  static_cast<std::uint8_t>(std::countr_zero(ring.entries)),
                  kStrideLog2};
  return 0;
}

ibv_cq_ex* ionic_dv_create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* request,
                                 ionic::CompletionQueueOptions* options) {
  ibv_cq_ex* const queue = ibv_create_cq_ex(context, request);
  const bool collapses = (options->mask & options->kHasFlags) != 0 && (options->flags & options->kCollapsed) != 0;
  if (queue != nullptr && collapses) Nic::instance().collapse(queue->handle);
  return queue;
}
