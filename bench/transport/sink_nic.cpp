#include "transport/sink_nic.hpp"

#include <fcntl.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <array>

#include "base/fifo.hpp"

#undef ibv_query_port
#undef ibv_reg_mr

namespace railyard::bench {

SinkCounts sink_counts;

namespace {

struct SinkQueue : ibv_cq {
  Fifo<std::uint64_t> finished;
};

int post_to_sink(ibv_qp* pair, ibv_send_wr* request, ibv_send_wr** /*refused*/) {
  SinkCounts counts = sink_counts;
  ++counts.doorbells;
  for (; request != nullptr; request = request->next) {
    ++counts.work_requests;
    counts.bytes += request->sg_list->length;
    if ((request->send_flags & IBV_SEND_SIGNALED) != 0) {
      static_cast<SinkQueue*>(pair->send_cq)->finished.push_back(request->wr_id);
    }
  }
  sink_counts = counts;
  return 0;
}

int poll_sink(ibv_cq* queue, int most, ibv_wc* completions) {
  Fifo<std::uint64_t>& finished = static_cast<SinkQueue*>(queue)->finished;
  int count = 0;
  for (; count < most && !finished.empty(); finished.pop_front()) completions[count++] = {.wr_id = finished.front()};
  return count;
}

int free_it(auto* object) {
  delete object;
  return 0;
}

ibv_device sink_device{};
std::array<ibv_device*, 2> sink_list{&sink_device};

}  // namespace
}  // namespace railyard::bench

using railyard::bench::free_it;
using railyard::bench::SinkQueue;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
ibv_device** ibv_get_device_list(int* count) {
  *count = 1;
  return railyard::bench::sink_list.data();
}

void ibv_free_device_list(ibv_device**) {}
const char* ibv_get_device_name(ibv_device*) { return railyard::bench::kSinkName; }

ibv_context* ibv_open_device(ibv_device*) {
  auto* const context = new ibv_context{.async_fd = open("/dev/null", O_RDONLY | O_CLOEXEC)};
  context->ops.post_send = railyard::bench::post_to_sink;
  context->ops.poll_cq = railyard::bench::poll_sink;
  context->ops.post_srq_recv = [](ibv_srq*, ibv_recv_wr*, ibv_recv_wr**) { return 0; };
  return context;
}

int ibv_close_device(ibv_context* context) { return close(context->async_fd) + free_it(context); }

int ibv_query_device(ibv_context*, ibv_device_attr* limits) {
  *limits = {.max_qp_wr = 1 << 15, .max_cqe = 1 << 22, .max_srq = 1, .max_srq_wr = 1 << 15};
  return 0;
}

int ibv_query_port(ibv_context*, std::uint8_t, _compat_ibv_port_attr* port) {
  *reinterpret_cast<ibv_port_attr*>(port) = {
      .state = IBV_PORT_ACTIVE, .max_msg_sz = 1U << 30, .link_layer = IBV_LINK_LAYER_ETHERNET};
  return 0;
}

int ibv_query_gid(ibv_context*, std::uint8_t, int, ibv_gid*) { return 0; }
int ibv_get_async_event(ibv_context*, ibv_async_event*) { return -1; }
ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{context}; }
int ibv_dealloc_pd(ibv_pd* domain) { return free_it(domain); }
ibv_mr* ibv_reg_mr(ibv_pd*, void*, std::size_t, int) { return new ibv_mr{}; }
ibv_mr* ibv_reg_mr_iova2(ibv_pd*, void*, std::size_t, std::uint64_t, unsigned) { return new ibv_mr{}; }
int ibv_dereg_mr(ibv_mr* region) { return free_it(region); }
ibv_cq* ibv_create_cq(ibv_context* context, int, void*, ibv_comp_channel*, int) { return new SinkQueue{{context}}; }
int ibv_destroy_cq(ibv_cq* queue) { return free_it(static_cast<SinkQueue*>(queue)); }
ibv_srq* ibv_create_srq(ibv_pd* domain, ibv_srq_init_attr*) { return new ibv_srq{domain->context}; }
int ibv_destroy_srq(ibv_srq* queue) { return free_it(queue); }
int ibv_modify_qp(ibv_qp*, ibv_qp_attr*, int) { return 0; }
int ibv_destroy_qp(ibv_qp* pair) { return free_it(pair); }

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  return new ibv_qp{.context = domain->context, .send_cq = wanted->send_cq};
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
