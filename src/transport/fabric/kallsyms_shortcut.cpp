#include "transport/fabric/kallsyms_shortcut.hpp"

#include <link.h>
#include <rdma/fabric.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string_view>

#include "memory/numa.hpp"

namespace railyard::fabric {
namespace {

using Import = KallsymsShortcut::Import;

std::mutex shortcut_mutex;

FILE* fopen_but_kallsyms(const char* path, const char* mode) {
  if (std::string_view(path) != "/proc/kallsyms") return std::fopen(path, mode);
  errno = EACCES;
  return nullptr;
}

bool has_rdma_device() {
  std::error_code absent;
  return std::filesystem::directory_iterator("/sys/class/infiniband", absent) != std::filesystem::directory_iterator();
}

const Elf64_Phdr* segment_of(const dl_phdr_info& library, Elf64_Word type) {
  const std::span segments(library.dlpi_phdr, library.dlpi_phnum);
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found != segments.end() ? &*found : nullptr;
}

/// The library that defines `function`.
dl_phdr_info library_of(void* function) {
  dl_phdr_info library{};
  Dl_info symbol{};
  link_map* loaded = nullptr;
  if (dladdr1(function, &symbol, reinterpret_cast<void**>(&loaded), RTLD_DL_LINKMAP) == 0) return library;
  library.dlpi_addr = loaded->l_addr;
  dl_iterate_phdr(
      [](dl_phdr_info* each, std::size_t /*size*/, void* result) {
        auto& wanted = *static_cast<dl_phdr_info*>(result);
        if (each->dlpi_addr != wanted.dlpi_addr) return 0;
        wanted = {each->dlpi_addr, each->dlpi_name, each->dlpi_phdr, each->dlpi_phnum};
        return 1;
      },
      &library);
  return library;
}

/// Has no slot unless the library calls the function through its procedure linkage table.
Import find_import(const dl_phdr_info& library, std::string_view function) {
  const Elf64_Phdr* const dynamic = segment_of(library, PT_DYNAMIC);
  if (dynamic == nullptr) return {};
  const Elf64_Addr base = library.dlpi_addr;
  const auto value_of = [&](Elf64_Sxword tag) {
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base + dynamic->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  };
  // On some architectures the loader leaves these addresses relative.
  if (value_of(DT_PLTREL) != DT_RELA || value_of(DT_JMPREL) < base) return {};
  const auto* const symbols = reinterpret_cast<const Elf64_Sym*>(value_of(DT_SYMTAB));
  const auto* const names = reinterpret_cast<const char*>(value_of(DT_STRTAB));
  const std::span imports(reinterpret_cast<const Elf64_Rela*>(value_of(DT_JMPREL)),
                          value_of(DT_PLTRELSZ) / sizeof(Elf64_Rela));
  for (const Elf64_Rela& each : imports) {
    if (function != names + symbols[ELF64_R_SYM(each.r_info)].st_name) continue;
    const Elf64_Phdr* const sealed = segment_of(library, PT_GNU_RELRO);
    const auto page_of = [](Elf64_Addr offset) { return offset / page_size(); };
    return {reinterpret_cast<void**>(base + each.r_offset),
            sealed != nullptr && page_of(each.r_offset) >= page_of(sealed->p_vaddr) &&
                page_of(each.r_offset) < page_of(sealed->p_vaddr + sealed->p_memsz)};
  }
  return {};
}

/// Returns the earlier function, or null if the system forbids the change.
void* redirect(const Import& import, void* function) {
  void* const page = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(import.slot) / page_size() * page_size());
  if (import.is_read_only && mprotect(page, page_size(), PROT_READ | PROT_WRITE) != 0) return nullptr;
  void* const earlier = __atomic_exchange_n(import.slot, function, __ATOMIC_SEQ_CST);
  if (import.is_read_only) mprotect(page, page_size(), PROT_READ);
  return earlier;
}

}  // namespace

KallsymsShortcut::KallsymsShortcut(const SharedLibrary& libfabric) : lock_(shortcut_mutex) {
  auto* const version = libfabric.get<decltype(fi_version)>("fi_version");
  if (version() >= FI_VERSION(1, 19) || has_rdma_device()) return;
  fopen_ = find_import(library_of(reinterpret_cast<void*>(version)), "fopen");
  if (fopen_.slot != nullptr) original_ = redirect(fopen_, reinterpret_cast<void*>(&fopen_but_kallsyms));
}

KallsymsShortcut::~KallsymsShortcut() {
  if (original_ != nullptr) redirect(fopen_, original_);
}

}  // namespace railyard::fabric
