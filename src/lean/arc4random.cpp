// Debian's libstdc++ calls this, which only glibc 2.36 has. With its own, the agent also runs on Ubuntu 22.04.

#include <sys/random.h>

#include <cstdint>

extern "C" std::uint32_t arc4random() noexcept {
  std::uint32_t value = 0;
  while (::getrandom(&value, sizeof value, 0) != sizeof value) {
  }
  return value;
}
