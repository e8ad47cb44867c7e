#pragma once

#include <functional>

namespace railyard::cpu {

RAILYARD_API void launch(const Grid& grid, std::function<void()> thread_body);
RAILYARD_API std::size_t resident_blocks(const Grid& grid);

}  // namespace railyard::cpu

namespace railyard::target {

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const Grid& grid, detail::Given<Parameters>... arguments) {
  cpu::launch(grid, [=] { kernel(arguments...); });
}

template <class Kernel>
std::size_t resident_blocks(Kernel /*kernel*/, const Grid& grid) {
  return cpu::resident_blocks(grid);
}

}  // namespace railyard::target
