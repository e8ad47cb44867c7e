#include "doorbell_trap.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "nic.hpp"

namespace nic_sim {
namespace {

constexpr std::uintptr_t kPageBytes = 4096;

struct Trap {
  std::mutex mutex;
  std::set<std::uintptr_t> pages;
  struct sigaction programs_action{};
  SetAction set_action = nullptr;
};

Trap& trap() {
  static Trap* const only = new Trap;  // never freed, since a thread may ring while the process ends
  return *only;
}

/// Steps over the instruction, which must store a 64-bit register of x86-64, and returns the register's value.
std::uint64_t skip_store(mcontext_t& machine) {
  constexpr std::array kRegisters{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                  REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  const auto* const code = reinterpret_cast<const std::uint8_t*>(machine.gregs[REG_RIP]);
  const unsigned prefix = code[0];
  if ((prefix & 0xf8) != 0x48 || code[1] != 0x89) reject("a doorbell is rung by another instruction than a 64-bit mov");
  const unsigned mode = code[2] >> 6;
  const bool has_index = (code[2] & 7) == 4;
  const bool has_no_base = mode == 0 && ((has_index ? code[3] : code[2]) & 7) == 5;
  machine.gregs[REG_RIP] += 3 + (has_index ? 1 : 0) + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
  return machine.gregs[kRegisters.at((code[2] >> 3 & 7) | (prefix & 4) << 1)];
}

/// As behind a PCIe switch that drops a GPU's stores. The CPU target names the threads that run kernels.
bool is_lost() {
  static const bool is_deaf = has_fault("deaf-to-kernels");
  std::array<char, 16> name{};
  if (is_deaf) prctl(PR_GET_NAME, name.data());
  const std::string_view thread = name.data();
  return thread == "railyard-block" || thread == "railyard-stream";
}

// It may lock and allocate: a doorbell's fault comes from a provider's or a kernel's own code, never from inside the C
// library.
void on_fault(int signal, siginfo_t* fault, void* context) {
  const auto address = reinterpret_cast<std::uintptr_t>(fault->si_addr);
  std::unique_lock lock(trap().mutex);
  const bool is_doorbell = fault->si_code == SEGV_ACCERR && trap().pages.contains(address / kPageBytes);
  const struct sigaction action = trap().programs_action;
  lock.unlock();
  if (is_doorbell) {
    const int before = errno;
    const std::uint64_t value = skip_store(static_cast<ucontext_t*>(context)->uc_mcontext);
    Doorbell doorbell = family().decode(address % kPageBytes, value);
    doorbell.value = value;
    if (!is_lost()) Nic::instance().ring(doorbell);
    errno = before;
  } else if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(signal, fault, context);
  } else {
    trap().set_action(signal, &action, nullptr);
    raise(signal);
  }
}

}  // namespace

void* map_doorbell_page(std::size_t bytes, SetAction set_action) {
  void* const page = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::lock_guard lock(trap().mutex);
  if (std::exchange(trap().set_action, set_action) == nullptr) {
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    set_action(SIGSEGV, &action, &trap().programs_action);
  }
  trap().pages.insert(reinterpret_cast<std::uintptr_t>(page) / kPageBytes);
  return page;
}

int set_fault_action(const struct sigaction* action, struct sigaction* before, SetAction set_action) {
  const std::lock_guard lock(trap().mutex);
  if (trap().set_action == nullptr) return set_action(SIGSEGV, action, before);
  const struct sigaction old = trap().programs_action;
  if (action != nullptr) trap().programs_action = *action;
  if (before != nullptr) *before = old;
  return 0;
}

}  // namespace nic_sim
