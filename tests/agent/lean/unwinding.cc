// tests/e2e/test_packages.py builds this twice: as a library, and as a program with src/agent/lean/old_glibc.cpp.
// The program throws an exception from each of several threads, through a frame of the library that it has loaded.

#ifdef LIBRARY

extern "C" int call_back(int (*function)()) { return function() + 1; }

#else

#include <dlfcn.h>

#include <cstdio>
#include <stdexcept>
#include <thread>

namespace {

void throw_through(const char* path) {
  void* const library = ::dlopen(path, RTLD_NOW);
  const auto call_back = reinterpret_cast<int (*)(int (*)())>(::dlsym(library, "call_back"));
  try {
    call_back([]() -> int { throw std::runtime_error("caught"); });
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
  }
  ::dlclose(library);
}

}  // namespace

int main(int, char** argv) {
  throw_through(argv[1]);
  const std::jthread second(throw_through, argv[1]);
  const std::jthread third(throw_through, argv[1]);
}

#endif
