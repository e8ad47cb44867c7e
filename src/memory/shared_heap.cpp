#include "memory/shared_heap.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "memory/numa.hpp"

namespace railyard {
namespace {

struct SharedFile {
  std::int64_t process;
  std::int64_t descriptor;
  std::uint64_t inode;
};

FileDescriptor make_file(std::size_t bytes) {
  FileDescriptor file(memfd_create("railyard-heap", MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) {
    fail(ErrorKind::system, "cannot make a heap of {} bytes: {}; lower RAILYARD_HEAP_SIZE, or raise ulimit -f and -n",
         bytes, errno_text(errno));
  }
  return file;
}

std::uint64_t inode_of(const FileDescriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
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

  std::string export_handle() const override { return to_bytes(SharedFile{getpid(), file_.get(), inode_of(file_)}); }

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
    return map_shared(file.get(), block_.size());
  }

  DmaBuf export_dmabuf() const override { fail(ErrorKind::system, "host memory has no dma-buf"); }

  void make_resident(std::size_t bytes) override {
    if (bytes <= resident_) return;
    const auto fresh = block_.bytes().subspan(resident_, bytes - resident_);
    // Unlike a page fault, this reports a lack of memory instead of raising SIGBUS.
    if (fallocate(file_.get(), 0, static_cast<off_t>(resident_), static_cast<off_t>(fresh.size())) != 0) {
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

 private:
  FileDescriptor file_;
  MemoryBlock block_;
  PlainHeapAccess access_;
  std::optional<int> node_;
  std::size_t resident_ = 0;
};

}  // namespace

std::unique_ptr<HeapMemory> make_shared_heap(std::size_t bytes, std::optional<int> node) {
  return std::make_unique<SharedHeap>(bytes, node);
}

}  // namespace railyard
