#ifndef RAILYARD_DETAIL_ABI_H
#define RAILYARD_DETAIL_ABI_H

/* The layout of all memory that kernels and the host share, in C11. It is not public API.
 *
 * Compiled kernels have these layouts built in, and a cached module can outlive a release. So raise
 * RAILYARD_ABI_VERSION with any change of layout or meaning here: the host refuses a module of another version. */

#include <assert.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RAILYARD_ABI_MAGIC 0x64796c72u /* "rlyd" */
#define RAILYARD_ABI_VERSION 5u

enum {
  RAILYARD_NEAR_PES = 16,
  RAILYARD_MOST_QUEUES = 8,
  RAILYARD_MOST_SEND_QUEUES = 8192,
  RAILYARD_RESULT_SLOTS = 4096,
  RAILYARD_BOUNCE_SLOTS = 256,
  RAILYARD_BOUNCE_BYTES = 2048,
  RAILYARD_SCRATCH_BYTES = 2 << 20,
  RAILYARD_MOST_BUFFERS = 64,
  RAILYARD_OFFSET_BITS = 48, /* A heap offset needs no more. */
  RAILYARD_TEAM_SLOTS = 256,
  RAILYARD_SYNC_ROUNDS = 32,
  RAILYARD_EAGER_SLOTS = 8, /* The teams in so many of the first slots have eager buffers. */
  RAILYARD_EAGER_BYTES = 64 << 10,
  RAILYARD_WAIT_NOTES = 2048,
  RAILYARD_LOCK_HOLDERS = 509, /* A prime, which spreads aligned addresses. */
  RAILYARD_PROBE_BYTES = 4096  /* No MTU is larger. */
};

/* ---- Routes, in GPU memory ---- */

enum railyard_backend {
  RAILYARD_BACKEND_DIRECT,     /* Loads and stores on the peer's mapped heap. */
  RAILYARD_BACKEND_PROXY,      /* Requests that a host thread carries out. */
  RAILYARD_BACKEND_DOORBELL,   /* Work requests that the kernel gives the NIC itself. */
  RAILYARD_BACKEND_UNCONNECTED /* A kernel asks the host to connect, and then puts in one of the two above. */
};

/* Unless both back ends are direct, this word may be replaced while kernels run, since they load it anew for each
 * operation. Only a quiet orders the operations that took the old value before those that take the new. */
struct railyard_via {
  alignas(8) uint8_t data; /* The back end for puts and gets. */
  uint8_t atomics;         /* Direct only if every PE of the job can update that heap directly. */
  uint16_t queue;          /* The proxy's, which also takes what the doorbell back end cannot do. */
  uint16_t send_queue;     /* The first of this peer's. Each group of blocks has `rails` in a row. */
  uint8_t rails;
  bool proxy_fetches; /* This GPU may see a completion before the data that was fetched, so the proxy must flush. */
};

/* Heaps are page aligned, so no real offset between two of them is odd. */
#define RAILYARD_UNMAPPED 1

/* How this PE reaches one peer. */
struct railyard_route {
  alignas(16) int64_t offset; /* From this PE's heap to the peer's, or RAILYARD_UNMAPPED. It never changes. */
  struct railyard_via via;
};

/* ---- The proxy's queues ---- */

enum railyard_request_op {
  RAILYARD_REQUEST_PUT_VALUE,    /* `width` bytes, held in `local` and `size` */
  RAILYARD_REQUEST_PUT_HEAP,     /* `size` bytes from heap offset `local`, which may lead to a registered buffer */
  RAILYARD_REQUEST_PUT_BOUNCE,   /* `size` bytes from bounce slot `local` */
  RAILYARD_REQUEST_GET_HEAP,     /* `size` bytes to heap offset `local`, likewise */
  RAILYARD_REQUEST_GET_BOUNCE,   /* `size` bytes to bounce slot `local` */
  RAILYARD_REQUEST_ATOMIC,       /* The operand is in `local`. */
  RAILYARD_REQUEST_FETCH_ATOMIC, /* Also the expected word in `size`, and the bounce slot above `remote`'s offset. */
  RAILYARD_REQUEST_SIGNAL_SET,   /* The value is in `local`. It lands after all earlier updates of that PE. */
  RAILYARD_REQUEST_SIGNAL_ADD,
  RAILYARD_REQUEST_NOTIFY, /* A sync's flag: a put that no quiet waits for. */
  RAILYARD_REQUEST_FENCE,
  RAILYARD_REQUEST_QUIET
};

enum railyard_word_op {
  RAILYARD_WORD_SET,
  RAILYARD_WORD_ADD,
  RAILYARD_WORD_AND,
  RAILYARD_WORD_OR,
  RAILYARD_WORD_XOR,
  RAILYARD_WORD_ADD_FLOAT,
  RAILYARD_WORD_COMPARE_SWAP,
  RAILYARD_WORD_LOAD
};

/* What each word of a free slot holds. No header is equal to it, and nor is the distance between two addresses. */
#define RAILYARD_UNWRITTEN UINT64_C(0x9d3c6b17e4a258f1)

/* A program's own value may happen to be RAILYARD_UNWRITTEN. It then travels as 0, with one of these flags. */
enum { RAILYARD_LOCAL_ESCAPED = 1, RAILYARD_SIZE_ESCAPED = 2 };

/* One slot of a ring, in pinned host memory. A kernel stores the four words with no fence between them, so they may
 * arrive in any order. The request is ready once none of them is RAILYARD_UNWRITTEN. */
struct railyard_request {
  alignas(32) uint64_t remote; /* An offset in the peer's heap. */
  uint64_t local;
  uint64_t size;
  uint64_t header; /* From the top: the PE (32 bits), then width, word op, request op and flags (8 each). */
};

/* What the proxy tells the kernels of one queue, in pinned host memory. Requests are numbered from 0. */
struct railyard_queue_progress {
  alignas(128) uint64_t room;    /* The ring has a free slot for each request below this. */
  alignas(128) uint64_t quieted; /* The quiet requests below this are complete. */
};

struct railyard_bounce_turn {
  uint64_t lap;        /* How many owners the slot has had. */
  uint64_t busy_until; /* Unless 0: the proxy reads the slot until completed[busy_pe] reaches this. */
  int32_t busy_pe;
};

/* The kernels' side of one queue, in GPU memory, since a GPU must not do read-modify-writes on host memory. */
struct railyard_queue {
  struct railyard_request* ring;
  unsigned char* bounce;
  const struct railyard_queue_progress* progress;
  const uint64_t* completed; /* For each PE, in pinned host memory: its requests below this are complete. */
  uint32_t ring_mask;        /* The ring's size, a power of two, less one. */
  alignas(128) uint64_t claimed;
  uint64_t fence_end;               /* One past the number of a recent fence request. */
  uint64_t quiet_end;               /* One past the number of the last quiet request. */
  uint64_t quieted_cache;           /* A recent value of progress->quieted. */
  alignas(128) uint64_t room_cache; /* A recent value of progress->room. */
  alignas(128) uint64_t bounce_claimed;
  alignas(128) struct railyard_bounce_turn bounce_turns[RAILYARD_BOUNCE_SLOTS];
};

/* ---- Registered buffers, in GPU memory ---- */

struct railyard_buffer_range {
  uint64_t start;
  uint64_t size;          /* 0 while the slot is free. The host writes it last. */
  const int64_t* offsets; /* Null unless it is symmetric. For each PE, as in a railyard_route. */
};

struct railyard_buffers {
  alignas(128) uint32_t used; /* No later slot has ever been taken. */
  struct railyard_buffer_range ranges[RAILYARD_MOST_BUFFERS];
};

/* ---- The doorbell back end ---- */

enum railyard_nic_family { RAILYARD_NIC_MLX5, RAILYARD_NIC_BNXT, RAILYARD_NIC_IONIC };

/* What a send queue's earlier updates need before a signal may leave. */
enum railyard_signal_order {
  RAILYARD_ORDER_BY_QUEUE, /* Nothing: the signal follows them in this queue, and cannot pass them. */
  RAILYARD_ORDER_BY_FLUSH, /* A read behind them, for which the NIC holds the signal back. */
  RAILYARD_ORDER_BY_WAIT   /* The same read, for which the kernel waits: the signal takes another way. */
};

/* The kernels' side of one queue pair, in GPU memory. Its work requests are numbered from 0. */
struct railyard_send_queue {
  alignas(128) unsigned char* ring;
  uint64_t* doorbell;              /* The NIC's register, or a word of pinned host memory that a thread copies there. */
  void* record;                    /* mlx5's doorbell record, or bnxt_re's table of packet sequence numbers. */
  const uint16_t* completed_count; /* These two lie in the one entry of a collapsed completion queue. */
  const uint32_t* status;
  uint64_t remote_heap;
  uint32_t failure_bits; /* Any of them in `status` says that the queue pair has failed. */
  uint32_t number;
  uint32_t ring_mask; /* The ring's entries, a power of two, less one. */
  uint32_t depth;     /* A power of two from 16, and no more than those. Fewer requests than this are in flight. */
  uint8_t family;
  uint8_t mtu_log2;
  uint8_t batch_log2; /* The doorbell is put off for fewer requests than 2 to this power. */
  uint8_t rails;
  uint8_t before_set; /* A railyard_signal_order for each kind of signal. */
  uint8_t before_add;
  bool peer_is_mapped;
  uint32_t results_key;
  uint32_t heap_key; /* These three change when a heap in host memory grows. */
  uint32_t remote_key;
  uint32_t relaxed_key;
  alignas(128) uint64_t reserved;
  uint64_t room_cache; /* The ring had a free entry for each request below this. */
  uint32_t next_psn;
};

/* A send queue's `published` word counts, above these two flags, the requests that have been written and handed on. */
enum {
  RAILYARD_PUBLISHED_BUSY = 1,      /* Some may be incomplete. */
  RAILYARD_PUBLISHED_UNFLUSHED = 2, /* Some that a quiet must cover have no flush behind them. */
  RAILYARD_PUBLISHED_SHIFT = 2
};

/* In GPU memory. */
struct railyard_doorbells {
  /* In pinned host memory, since the host may be unable to copy to the GPU while a kernel waits for a connection. For
   * each PE a kernel sets `wanted`, and the host answers with a railyard_via in `offers`. The kernel then copies the
   * send queues that it names from `offered_queues`. */
  uint8_t* wanted;
  const uint64_t* offers;
  const struct railyard_send_queue* offered_queues;
  /* Words that NICs fetch into, and then one more for results that nobody reads. They lie in GPU memory, so that a
   * completion cannot overtake them. */
  uint64_t* results;
  uint32_t block_bits; /* Blocks whose numbers agree in so many low bits share send queues. */
  alignas(128) uint64_t send_queues_used;
  alignas(128) uint64_t results_claimed;
  alignas(128) uint64_t result_laps[RAILYARD_RESULT_SLOTS]; /* How many owners each of those words has had. */
  /* A word for each send queue. They lie together so that a quiet finds the busy ones quickly. */
  alignas(128) uint64_t published[RAILYARD_MOST_SEND_QUEUES];
};

/* ---- Failures ---- */

enum railyard_fault {
  RAILYARD_FAULT_NONE,
  RAILYARD_FAULT_PE_OUT_OF_RANGE,
  RAILYARD_FAULT_OUTSIDE_HEAP,
  RAILYARD_FAULT_MISALIGNED,
  RAILYARD_FAULT_BAD_TEAM,
  RAILYARD_FAULT_BAD_ROOT,
  RAILYARD_FAULT_OTHER_COLLECTIVE,
  RAILYARD_FAULT_BAD_CONTEXT,
  RAILYARD_FAULT_PE_OUTSIDE_TEAM,
  RAILYARD_FAULT_BAD_OPERATION,
  RAILYARD_FAULT_OTHER_ARGUMENTS,
  RAILYARD_FAULT_TWO_CALLERS,
  RAILYARD_FAULT_BAD_STRIDE
};

enum railyard_wait_kind {
  RAILYARD_WAIT_WORD,       /* `detail` is a railyard_word_form. */
  RAILYARD_WAIT_WORDS,      /* The same, for a watch. `seen` is its count. */
  RAILYARD_WAIT_LOCK,       /* `wanted` is the ticket. */
  RAILYARD_WAIT_COLLECTIVE, /* `address` is a flag of the team's slot. */
  RAILYARD_WAIT_GRID        /* `wanted` and `seen` count blocks. */
};

struct railyard_word_form {
  uint8_t compare;
  uint8_t width;
  uint8_t number; /* An Arithmetic::Number. */
  uint8_t quantifier;
};

/* What a kernel's thread says of a wait, once in each tick of the host's census that finds it still there. */
struct railyard_wait_note {
  alignas(16) uint64_t address;
  uint64_t wanted;
  uint64_t seen;
  uint32_t detail;
  uint16_t tick;
  uint16_t first_tick;
  uint32_t block;
  uint16_t thread;
  uint16_t kind;
  uint64_t number; /* Counts all notes. */
};

/* In pinned host memory. */
struct railyard_kernel_status {
  alignas(128) uint32_t aborted; /* Set by the host or by a kernel. It ends every wait. */
  uint32_t census;               /* The host counts ticks here, from 1 to 65535 and round again. */
  uint32_t fault;                /* The first fault of a kernel, and who made it. */
  int32_t fault_pe;
  uint32_t fault_block;
  uint32_t fault_thread;
  alignas(128) uint64_t fetched;                  /* The result of an atomic that a kernel did for the host. */
  alignas(128) uint32_t failed_send_queue;        /* Unless 0: one past its index. */
  uint8_t wants_connection[RAILYARD_MOST_QUEUES]; /* The `wanted` flag of a PE of that queue has been set. */
  alignas(128) uint32_t has_posted;               /* A send queue has become unflushed since the host's last quiet. */
  uint64_t host_has_posted; /* Unless 0: a host thread has operations that no quiet of the host has completed. */
  alignas(128) struct railyard_wait_note notes[RAILYARD_WAIT_NOTES]; /* A ring. */
  /* Who holds a lock, by a hash of its address: that address's low half, above the block (22 bits) and thread (10). */
  uint64_t lock_holders[RAILYARD_LOCK_HOLDERS];
};

/* ---- The timeline, in pinned host memory ---- */

enum railyard_event_kind {
  RAILYARD_EVENT_NONE,
  RAILYARD_EVENT_PUT,
  RAILYARD_EVENT_GET,
  RAILYARD_EVENT_ATOMIC,
  RAILYARD_EVENT_WAIT,       /* These two last until the same thread's next RAILYARD_EVENT_END. */
  RAILYARD_EVENT_COLLECTIVE, /* `offset` is the team's slot, and `pe` the collective's kind. */
  RAILYARD_EVENT_END
};

struct railyard_event {
  alignas(32) uint64_t time; /* By the GPU's clock. */
  uint64_t bytes;
  uint64_t offset_and_thread; /* From the top: the kind (6 bits), the thread (10) and the offset in the heap. */
  uint32_t block;
  int32_t pe;
};

/* ---- Teams, at the start of every heap ---- */

struct railyard_team {
  const int* list; /* Null, or PEs in pinned host memory or in the heap, which start and stride then pick from. */
  int start;
  int stride;
  int size;
  int rank;
  uint32_t serial; /* Tells the team from earlier owners of its slot. */
  uint16_t slot;
  bool is_direct; /* All members map each other's heaps. */
};

/* Flags hold epochs, which only grow, so none is ever reset. */
struct railyard_team_flags {
  /* For even and odd epochs: a peer can be one sync ahead but not two, so it never overwrites an unread flag. */
  alignas(128) uint64_t syncs[2][RAILYARD_SYNC_ROUNDS];
  uint64_t steps[3 * RAILYARD_SYNC_ROUNDS];
  uint64_t values[RAILYARD_SYNC_ROUNDS];
};

/* A team as groups of members that map each other, such as those of one machine. */
struct railyard_team_levels {
  struct railyard_team local;  /* The caller's group. */
  struct railyard_team across; /* The member of each group that has the caller's rank in it. Only for an owner. */
  int owners;                  /* So many members of each group own a share of the data: all of the smallest. */
  int groups;
  const uint32_t* places; /* For each member: its group, above the rank there of the owner that acts for it. */
  const int64_t* offsets; /* For kernels: to the heaps of `local`, from the caller's own onward and round. */
};

struct railyard_team_slot {
  struct railyard_team team;
  struct railyard_team_levels levels;
  uint64_t kernel_epoch;
  uint32_t eager_turn;                 /* Counts the collectives that have used the eager buffers. */
  uint32_t has_caller;                 /* A group of this PE's kernels is in a collective of the team. */
  alignas(128) uint32_t grid_arrivals; /* These two make a barrier of this PE's blocks. */
  uint32_t grid_generation;
  struct railyard_team_flags kernels;
  struct railyard_team_flags hosts;
};

/* Those of all teams lie at the very end of the heap. Each word of an inbox has 4 bytes of data below a flag, so it
 * needs no fence. Collectives take the two inboxes by turns: a member can be one ahead of another, but not two. */
struct railyard_eager_buffers {
  uint64_t inboxes[2][RAILYARD_EAGER_BYTES / 4];
  unsigned char sources[RAILYARD_EAGER_BYTES]; /* Those of a reduction, without the flags. */
};

struct railyard_heap_header {
  uint64_t probe_word;        /* The target of the atomics that probe a NIC or a connection. */
  uint64_t kernel_probe_word; /* The target of the puts that probe a send queue. */
  struct railyard_team_slot teams[RAILYARD_TEAM_SLOTS];
  /* The targets of the writes that probe a connection. Each queue has its own, since threads serve queues at once. */
  unsigned char probe_data[RAILYARD_MOST_QUEUES][RAILYARD_PROBE_BYTES];
};

/* ---- What a kernel starts from ---- */

/* Why operations leave the fast path, as flags. */
enum {
  RAILYARD_CHECK_BOUNDS = 1,
  RAILYARD_CHECK_BUFFERS = 2, /* An address outside the heap may lie in a symmetric buffer. */
  RAILYARD_CHECK_TRACE = 4
};

/* In GPU memory, where the send queues follow it. */
struct railyard_device_state {
  struct railyard_route* routes;
  unsigned char* heap;
  uint64_t heap_size;
  struct railyard_kernel_status* kernel_status;
  uint32_t pe_count;
  uint8_t checks;
  uint32_t fault_claimed;
  uint64_t start;  /* Of the program's part of the heap. */
  uint64_t extent; /* The allocated part of the heap ends here. Updated only under RAILYARD_CHECK. */
  alignas(128) uint64_t watch_turn;
  uint32_t scratch_lock; /* For the RAILYARD_SCRATCH_BYTES before `start`, which reductions fetch into. */
  uint64_t notes_claimed;
  uint64_t events_claimed;
  uint64_t most_events;
  struct railyard_event* events; /* One more follows them, whose `bytes` count those that did not fit. */
  struct railyard_queue queues[RAILYARD_MOST_QUEUES];
  struct railyard_doorbells doorbells;
  struct railyard_buffers buffers;
};

/* It lies at byte 128 of railyard_handle in every version. At byte 0 it would cost a near put one more instruction. */
struct railyard_abi {
  uint32_t magic;
  uint32_t version;
};

/* Passed by value to a kernel, or held in its module's constant, so that reaching a near PE takes no global load. */
struct railyard_handle {
  int64_t near_offsets[RAILYARD_NEAR_PES]; /* Of PEs near_first and up. */
  struct railyard_abi abi;
  struct railyard_device_state* state;
  int near_first;
  uint32_t near_atomics; /* Bit i: atomics on PE near_first + i are direct. */
  int pe;
  int pe_count;
  uint8_t queue_count; /* 0 if every route is direct. */
  bool checks;         /* No PE is near then, so that each operation takes the path that checks it. */
  bool has_doorbells;
  int multicast_members;    /* Unless 0: the size of this PE's island, all of whose heaps `multicast_offset` reaches. */
  int64_t multicast_offset; /* From this PE's heap. */
};

static_assert(offsetof(struct railyard_handle, abi) == 128, "other versions look for it there");
static_assert(sizeof(struct railyard_via) == 8, "one store replaces it");
static_assert(sizeof(struct railyard_route) == 16, "raise RAILYARD_ABI_VERSION");
static_assert(sizeof(struct railyard_request) == 32, "raise RAILYARD_ABI_VERSION");
static_assert(sizeof(struct railyard_queue_progress) == 256, "raise RAILYARD_ABI_VERSION");
static_assert(sizeof(struct railyard_queue) == 6656, "raise RAILYARD_ABI_VERSION");
static_assert(sizeof(struct railyard_send_queue) == 256, "raise RAILYARD_ABI_VERSION");
static_assert(sizeof(struct railyard_kernel_status) == 102912, "raise RAILYARD_ABI_VERSION");
static_assert(sizeof(struct railyard_team) == 32, "raise RAILYARD_ABI_VERSION");
static_assert(sizeof(struct railyard_heap_header) == 917632, "raise RAILYARD_ABI_VERSION");
static_assert(sizeof(struct railyard_device_state) == 153856, "raise RAILYARD_ABI_VERSION");
static_assert(sizeof(struct railyard_handle) == 176, "raise RAILYARD_ABI_VERSION");

#endif
