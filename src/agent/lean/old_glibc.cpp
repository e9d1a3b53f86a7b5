// Debian's archives of libstdc++ and libgcc call two functions that glibc 2.34 does not have. With its own copies, a
// program also runs on RHEL 9 and Amazon Linux 2023. They are hidden, so that a loaded library still gets the system's.

#include <dlfcn.h>
#include <link.h>
#include <sys/random.h>

#include <algorithm>
#include <cstdint>
#include <span>

// New in glibc 2.36. std::random_device calls it.
extern "C" [[gnu::visibility("hidden")]] std::uint32_t arc4random() noexcept {
  std::uint32_t value = 0;
  while (::getrandom(&value, sizeof value, 0) != sizeof value) {
  }
  return value;
}

#if __GLIBC_PREREQ(2, 35)

namespace {

struct Search {
  std::uintptr_t address = 0;
  void* unwind_table = nullptr;
};

// Returns 1, which ends the search, if the address lies in this program or library.
int look_in(dl_phdr_info* object, std::size_t, void* data) {
  Search& search = *static_cast<Search*>(data);
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto holds_address = [&](const auto& segment) {
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    return segment.p_type == PT_LOAD && search.address >= start && search.address - start < segment.p_memsz;
  };
  if (std::ranges::none_of(segments, holds_address)) return 0;
  for (const auto& segment : segments) {
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    search.unwind_table = reinterpret_cast<void*>(object->dlpi_addr + segment.p_vaddr);
  }
  return 1;
}

}  // namespace

// New in glibc 2.35. libgcc calls it for each frame that an exception passes, and reads only dlfo_eh_frame.
extern "C" [[gnu::visibility("hidden")]] int _dl_find_object(void* address, dl_find_object* result) noexcept {
  Search search{.address = reinterpret_cast<std::uintptr_t>(address)};
  if (::dl_iterate_phdr(look_in, &search) == 0) return -1;
  *result = {.dlfo_eh_frame = search.unwind_table};
  return 0;
}

#endif
