#include "memory/shared_heap.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <mutex>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/signals_blocked.hpp"
#include "memory/mappings.hpp"
#include "memory/numa.hpp"

namespace railyard {
namespace {

struct SharedFile {
  std::int64_t process;
  std::int64_t descriptor;
  std::uint64_t inode;
  std::size_t bytes;
};

FileDescriptor make_file(std::size_t bytes) {
  // Past the limit, ftruncate() would end the process with SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
    fail(ErrorKind::system,
         "shared memory of {} bytes counts as a file, and those may have only {}; raise ulimit -f, or lower "
         "RAILYARD_HEAP_SIZE",
         bytes, limit.rlim_cur);
  }
  FileDescriptor file(memfd_create("railyard-heap", MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
    fail(ErrorKind::system, "cannot make a heap of {} bytes: {}; lower RAILYARD_HEAP_SIZE, or raise ulimit -n", bytes,
         errno_text(errno));
  }
  return file;
}

std::uint64_t inode_of(const FileDescriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

std::string handle_of(const FileDescriptor& file, std::size_t bytes) {
  return to_bytes(SharedFile{getpid(), file.get(), inode_of(file), bytes});
}

/// Puts a new mapping with the same contents in their place. After a failure the pages are as they were.
bool replace_pages(std::span<std::byte> pages, int flags, int descriptor) {
  void* const copy = mmap(nullptr, pages.size(), PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (copy == MAP_FAILED) return false;
  std::memcpy(copy, pages.data(), pages.size());
  if (mremap(copy, pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_FIXED, pages.data()) != MAP_FAILED) return true;
  munmap(copy, pages.size());
  return false;
}

/// Stores to the new pages would no longer reach the file.
void refuse_shared_files(std::span<std::byte> buffer) {
  for (const Mapping& mapping : mappings_in(buffer)) {
    if (!mapping.is_shared || mapping.path.starts_with("/dev/zero")) continue;  // the name of anonymous memory
    fail(ErrorKind::usage,
         "the buffer is a shared mapping of {}, from which it would be cut off; register a copy in private memory",
         mapping.path);
  }
}

/// A program may have freed a buffer that is still registered, and something else may lie there now.
bool still_maps(std::span<std::byte> buffer, const FileDescriptor& file) {
  const std::vector<Mapping> mappings = mappings_in(buffer);
  return mappings.size() == 1 && mappings[0].bytes == buffer.size() && mappings[0].inode == inode_of(file);
}

class SharedHeap : public HeapMemory {
 public:
  SharedHeap(std::size_t bytes, std::optional<int> node)
      : file_(make_file(bytes)), block_(map_shared(file_.get(), bytes)), access_(block_.data()), node_(node) {
    if (node_) prefer_node(block_.bytes(), *node_);
    SharedHeap::make_resident(page_size());
  }

  std::span<std::byte> bytes() const override { return block_.bytes(); }
  HeapAccess& access() override { return access_; }

  std::string export_handle() const override { return handle_of(file_, block_.size()); }

  /// Shared pages take the place of the buffer's. Those must be its own, since other threads could write to the rest of
  /// a page meanwhile.
  ExportedBuffer export_buffer(std::span<std::byte> buffer) const override {
    if ((reinterpret_cast<std::uintptr_t>(buffer.data()) | buffer.size()) % page_size() != 0) {
      fail(ErrorKind::usage,
           "processes can share only whole pages of host memory; give it a start and a size that are multiples of {}",
           page_size());
    }
    refuse_shared_files(buffer);
    const auto file = std::make_shared<FileDescriptor>(make_file(buffer.size()));
    if (!replace_pages(buffer, MAP_SHARED, file->get())) {
      fail(ErrorKind::system, "cannot share {} bytes: {}; register less", buffer.size(), errno_text(errno));
    }
    const auto make_private = [file, buffer](std::byte*) {
      if (still_maps(buffer, *file)) replace_pages(buffer, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    };
    return {handle_of(*file, buffer.size()), {buffer.data(), buffer.size(), make_private}};
  }

  MemoryBlock map_peer(const std::string& handle) const override {
    const auto peer = from_bytes<SharedFile>(handle);
    const std::string path = fmt::format("/proc/{}/fd/{}", peer.process, peer.descriptor);
    // In another PID namespace the path may name an unrelated file, which must not be opened.
    struct stat status{};
    const bool found = stat(path.c_str(), &status) == 0;
    const bool same = found && status.st_ino == peer.inode;
    const FileDescriptor file(same ? open(path.c_str(), O_RDWR | O_CLOEXEC) : -1);
    if (!file) {
      fail(ErrorKind::system, "cannot open {}: {}; run the PEs as one user and in one PID namespace", path,
           found && !same ? "it is another file" : errno_text(errno));
    }
    return map_shared(file.get(), peer.bytes);
  }

  DmaBuf export_dmabuf() const override { fail(ErrorKind::system, "host memory has no dma-buf"); }

  void make_resident(std::size_t bytes) override {
    const std::lock_guard lock(resident_mutex_);
    if (bytes <= resident_) return;
    const auto fresh = block_.bytes().subspan(resident_, bytes - resident_);
    // Unlike a page fault, this reports a lack of memory instead of raising SIGBUS.
    if (const SignalsBlocked uninterrupted;
        TEMP_FAILURE_RETRY(fallocate(file_.get(), 0, static_cast<off_t>(resident_), std::ssize(fresh))) != 0) {
      fail(ErrorKind::system, "cannot back {} bytes of the heap with memory: {}; allocate less", bytes,
           errno_text(errno));
    }
    if (node_) {
      const std::size_t page = page_size();
      for (std::size_t at = 0; at < fresh.size(); at += page) {
        __atomic_fetch_or(reinterpret_cast<std::uint64_t*>(&fresh[at]), 0, __ATOMIC_RELAXED);
      }
      verify_placement(fresh, *node_, "the heap");
    }
    resident_ = bytes;
  }

  void release_pages(std::size_t offset, std::size_t bytes) override {
    const std::lock_guard lock(resident_mutex_);
    const std::size_t first = round_up(std::max(offset, resident_), page_size());
    const std::size_t end = (offset + bytes) / page_size() * page_size();
    // Should it fail, the pages merely stay.
    if (first < end) madvise(block_.data() + first, end - first, MADV_REMOVE);
  }

 private:
  FileDescriptor file_;
  MemoryBlock block_;
  PlainHeapAccess access_;
  std::optional<int> node_;
  std::mutex resident_mutex_;  ///< The proxy may open a NIC, which pins pages, while the program frees them.
  std::size_t resident_ = 0;
};

}  // namespace

std::unique_ptr<HeapMemory> make_shared_heap(std::size_t bytes, std::optional<int> node) {
  return std::make_unique<SharedHeap>(bytes, node);
}

}  // namespace railyard
