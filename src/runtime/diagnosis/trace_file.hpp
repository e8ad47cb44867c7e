#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file_descriptor.hpp"

namespace railyard {

/// A Trace Event file to which several processes add events. It is whole JSON after each addition.
class TraceFile {
 public:
  /// Replaces the file. `job` is a random number, by which the job's other PEs know the file.
  static TraceFile create(const std::string& path, std::uint64_t job, int me, int pe_count);

  /// Empty unless this process finds that job's file there, and can lock it.
  static std::optional<TraceFile> join(const std::string& path, std::uint64_t job);

  /// Each event has ",\n" before it. One thread calls at a time.
  void append(std::string_view events);

 private:
  TraceFile(FileDescriptor file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  void write_at(off_t place, std::string_view text);

  FileDescriptor file_;
  std::string path_;
};

}  // namespace railyard
