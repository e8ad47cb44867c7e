#include "memory/program_image.hpp"

#include <link.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "memory/numa.hpp"

namespace railyard {
namespace {

using Pages = std::span<std::byte>;

/// Skips zeroes, so that a large array that was never touched still costs nothing. It reads the gaps between variables
/// too, which AddressSanitizer must not see.
__attribute__((no_sanitize("address", "thread"))) void copy_nonzero_words(std::byte* to, Pages from) {
  const auto* const source = reinterpret_cast<const volatile std::uint64_t*>(from.data());
  auto* const target = reinterpret_cast<volatile std::uint64_t*>(to);
  for (std::size_t i = 0; i < from.size() / sizeof *source; ++i) {
    if (const std::uint64_t word = source[i]; word != 0) target[i] = word;
  }
}

/// Remaps the pages at `from` onto `to`. With an old size of 0, shared pages stay mapped at `from` too.
bool move_over(void* from, std::size_t old_size, Pages to) {
  return mremap(from, old_size, to.size(), MREMAP_MAYMOVE | MREMAP_FIXED, to.data()) != MAP_FAILED;
}

/// Gives a forked child a private copy of the variables, which are in shared memory. The C library runs the handlers of
/// one fork at a time.
class ForkCopies {
 public:
  static void track(const std::vector<Pages>& variables) {
    copies().clear();
    for (const Pages pages : variables) copies().push_back({pages, nullptr});
  }

  static void register_handlers() { pthread_atfork(before_fork, in_parent, in_child); }

 private:
  struct Copy {
    Pages variables;
    void* copy;
  };

  static std::vector<Copy>& copies() {
    static auto* const all = new std::vector<Copy>;
    return *all;
  }

  static void before_fork() {
    for (auto& [variables, copy] : copies()) {
      copy = mmap(nullptr, variables.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (copy != MAP_FAILED) copy_nonzero_words(static_cast<std::byte*>(copy), variables);
    }
  }

  static void in_parent() {
    for (const auto& [variables, copy] : copies()) {
      if (copy != MAP_FAILED) munmap(copy, variables.size());
    }
  }

  /// Aborts on failure, since the child would otherwise write to its parent's variables.
  static void in_child() {
    for (const auto& [variables, copy] : copies()) {
      if (copy == MAP_FAILED || !move_over(copy, variables.size(), variables)) std::abort();
    }
  }
};

/// Registers at load time, since the first handlers to be registered run last before a fork and first after it. The
/// program's own handlers lock and write its variables, so they must run outside ours.
__attribute__((constructor)) void register_fork_handlers() { ForkCopies::register_handlers(); }

}  // namespace

ProgramImage::ProgramImage() {
  dl_phdr_info program{};
  dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t /*size*/, void* found) {
        *static_cast<dl_phdr_info*>(found) = {first->dlpi_addr, first->dlpi_name, first->dlpi_phdr, first->dlpi_phnum};
        return 1;
      },
      &program);
  const std::size_t page = page_size();
  const auto below = [&](std::uintptr_t offset) {
    return reinterpret_cast<std::byte*>((program.dlpi_addr + offset) / page * page);
  };
  const std::span segments(program.dlpi_phdr, program.dlpi_phnum);
  // The end of the RELRO pages, which the loader makes read-only.
  std::byte* relro_end = nullptr;
  for (const auto& segment : segments) {
    if (segment.p_type == PT_GNU_RELRO) relro_end = below(segment.p_vaddr + segment.p_memsz);
  }
  for (const auto& segment : segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_R) == 0) continue;
    std::byte* const start = below(segment.p_vaddr);
    std::byte* const end = below(segment.p_vaddr + segment.p_memsz + page - 1);
    readable_.emplace_back(start, end);
    if ((segment.p_flags & PF_W) != 0 && relro_end < end) writable_.emplace_back(std::max(start, relro_end), end);
  }
  bytes_ = {readable_.front().data(), readable_.back().data() + readable_.back().size()};
}

void ProgramImage::share_with(std::byte* alias) const {
  ForkCopies::track(writable_);
  const auto alias_of = [&](Pages pages) { return alias + (pages.data() - bytes_.data()); };
  for (const Pages pages : readable_) copy_nonzero_words(alias_of(pages), pages);
  for (const Pages pages : writable_) {
    if (!move_over(alias_of(pages), 0, pages)) {
      fail(ErrorKind::system, "cannot make the program's variables symmetric: mremap: {}", errno_text(errno));
    }
  }
}

}  // namespace railyard
