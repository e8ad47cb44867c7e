#pragma once

#include <list>
#include <random>
#include <set>
#include <unordered_map>

#include "fabric.hpp"
#include "wire.hpp"

namespace nic_sim {

/// An open device.
struct Context {
  explicit Context(unsigned opened) : device(opened) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  void raise(ibv_event_type type, std::uint64_t element) const;

  unsigned device;
  unsigned doorbell_pages = 0;
  int events = -1;  ///< The other end of the program's async_fd.
};

struct Region {
  std::uint32_t domain;
  std::uint64_t start;
  std::uint64_t length;
  std::uint64_t iova;
  unsigned access;
  std::shared_ptr<void> mapping;  ///< Of a dma-buf.
};

/// Null if it cannot be mapped.
std::shared_ptr<void> map_dmabuf(int descriptor, std::size_t bytes);

struct CompletionQueue {
  std::shared_ptr<Context> context;
  std::uint64_t user_handle;
  CompletionRing ring;
  bool has_reported_overrun = false;
};

struct QueuePair {
  /// A request that has arrived. Under --reorder, the two halves of a plain write land at times of their own.
  struct Inbound {
    Message message;
    std::array<Clock::time_point, 2> due{};
    std::array<bool, 2> has_landed{};
    bool may_pass = false;  ///< It may land before earlier requests.
    bool is_done = false;
  };

  std::shared_ptr<Context> context;
  std::uint32_t number = 0;
  ib_uverbs_ex_create_qp made{};
  Family::Rings rings;
  ibv_qp_attr attributes{};

  std::optional<WorkRequest> next;  ///< Fetched, but held back by a fence or a limit.
  std::list<WorkRequest> unanswered;
  std::uint64_t bytes_unanswered = 0;
  unsigned fetches_unanswered = 0;
  std::uint32_t sent = 0;
  std::list<Message> responses;
  std::optional<Clock::time_point> blocked_since;

  std::list<Inbound> inbound;
  std::uint64_t last_doorbell = 0;
};

/// All simulated devices, as one process sees them: their objects, and a thread that serves the queue pairs. It touches
/// the memory of its own process alone. Nothing is lost on a wire that is cut: it waits there, as it would in a real
/// NIC's retries, until the wire is back or the sender has given up.
class Nic {
 public:
  NIC_SIM_API static Nic& instance();

  void open_device(int descriptor, unsigned device);
  bool is_device(int descriptor);

  /// Returns an errno value.
  int serve(int descriptor, const Call& call);

  void ring(const Doorbell& doorbell);

  // direct.cpp: for the stand-ins for the vendors' libraries, and for tests. Queues go by their numbers.
  NIC_SIM_API static void* map_doorbell_page();
  NIC_SIM_API std::uint32_t make_collapsed_queue(int descriptor, std::byte* entry, std::uint32_t bytes);
  NIC_SIM_API void collapse(std::uint32_t queue);
  NIC_SIM_API int destroy_queue(std::uint32_t queue);
  NIC_SIM_API std::uint32_t make_direct_pair(int descriptor, std::uint32_t domain, std::uint32_t queue,
                                             RingPlace place);
  NIC_SIM_API int modify_direct_pair(std::uint32_t pair, const ibv_qp_attr& attributes, int mask);
  NIC_SIM_API void destroy_direct_pair(std::uint32_t pair);
  NIC_SIM_API ibv_qp_state state_of(std::uint32_t pair);
  NIC_SIM_API RingPlace ring_of(std::uint32_t pair);
  NIC_SIM_API std::uint64_t last_doorbell_of(std::uint32_t pair);

 private:
  // commands.cpp: what the kernel's driver does
  int serve_command(const std::shared_ptr<Context>& context, const Call& call);
  int register_region(const Call& call);
  int make_completion_queue(const std::shared_ptr<Context>& context, const Call& call);
  int make_shared_queue(const Call& call);
  int make_pair(const std::shared_ptr<Context>& context, const Call& call);
  int modify_pair(const Call& call);
  int register_dmabuf(const Call& call);
  QueuePair* add_pair(const std::shared_ptr<Context>& context, const ib_uverbs_ex_create_qp& request);
  int change(QueuePair& pair, const ibv_qp_attr& to, int mask);
  int destroy_pair(std::uint32_t number);
  int destroy_completion_queue(std::uint32_t number);

  // direct.cpp
  std::uint32_t add_collapsed_queue(const std::shared_ptr<Context>& context, std::byte* entry, std::uint32_t bytes);
  std::uint32_t add_direct_pair(const std::shared_ptr<Context>& context, std::uint32_t domain, std::uint32_t queue,
                                RingPlace place);

  // devx.cpp: the methods of mlx5's own
  int serve_mlx5(const std::shared_ptr<Context>& context, const Call& call);
  int register_user_memory(const Call& call);
  std::byte* in_user_memory(std::uint64_t id, std::uint64_t offset, std::size_t bytes, std::size_t alignment) const;
  int create_object(const std::shared_ptr<Context>& context, const Call& call);
  int modify_object(const Call& call);

  // nic.cpp: the thread, and what both ends of a connection need
  void start();
  [[noreturn]] void run();
  void tick();
  void schedule(const QueuePair& pair);
  void deliver(Message message);
  void transmit(const QueuePair& pair, Message message);
  void stop(QueuePair& pair);
  void flush(QueuePair& pair);
  bool wire_passes(const QueuePair& pair) const;
  std::byte* translate(const QueuePair& pair, Segment segment, unsigned access) const;
  ibv_wc_status scatter(const QueuePair& pair, const std::vector<Segment>& segments, std::string_view data) const;
  CompletionRing& sends_of(const QueuePair& pair) { return completion_queues_.at(pair.made.send_cq_handle).ring; }
  CompletionRing& receives_of(const QueuePair& pair) { return completion_queues_.at(pair.made.recv_cq_handle).ring; }

  // requester.cpp
  void send_requests(QueuePair& pair);
  ibv_wc_status gather(const QueuePair& pair, const WorkRequest& request, std::string& data) const;
  void take_responses(QueuePair& pair);
  void finish_request(QueuePair& pair, ibv_wc_status status);
  void watch_retries(QueuePair& pair);

  // responder.cpp
  void execute_requests(QueuePair& pair);
  bool place(QueuePair& pair, QueuePair::Inbound& write);
  bool execute(QueuePair& pair, Message& request);
  bool use_receive(QueuePair& pair, Message& request);
  std::byte* target_of(const QueuePair& pair, Message::Header& request) const;

  std::mutex mutex_;
  std::uint32_t last_handle_ = 0;
  std::map<int, std::shared_ptr<Context>> contexts_;
  std::unordered_map<std::uint32_t, Region> regions_;
  std::unordered_map<std::uint32_t, Region> user_memories_;
  std::map<std::uint32_t, CompletionQueue> completion_queues_;
  std::map<std::uint32_t, std::unique_ptr<ReceiveRing>> shared_queues_;
  std::unordered_map<std::uint32_t, QueuePair> pairs_;

  std::optional<Wire> wire_;
  std::set<std::uint32_t> ready_;
  std::set<std::uint32_t> holding_;  ///< Their requests wait for a receive, or for their time.
  std::set<std::uint32_t> ticking_;  ///< They wait for an answer, or for the wire.
  std::vector<bool> ports_down_;
  std::mt19937_64 random_{reorder_seed()};
};

}  // namespace nic_sim
