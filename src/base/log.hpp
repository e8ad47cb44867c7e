#pragma once

#include <string>
#include <string_view>

namespace railyard {

enum class LogLevel { error, warning, info };

void set_log_level(LogLevel level);

/// Names the process at the start of each line, as in "PE 3".
void set_log_source(std::string source);

/// Writes to stderr in one piece, so that the lines of several PEs do not mix.
void log(LogLevel level, std::string_view message);

}  // namespace railyard
