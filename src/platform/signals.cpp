#include "platform/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace gpumend {

Result<Descriptor> catch_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int each : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&set, each);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  // An ignored SIGCHLD can be inherited, and would hide every child's exit code.
  if (std::signal(SIGPIPE, SIG_IGN) == SIG_ERR || std::signal(SIGCHLD, SIG_DFL) == SIG_ERR) {
    return fail("cannot set up signals: {}", last_error());
  }
  Descriptor signals(::signalfd(-1, &set, SFD_CLOEXEC));
  if (!signals) return fail("cannot watch for signals: {}", last_error());
  return signals;
}

int next_signal(const Descriptor& signals) {
  signalfd_siginfo info{};
  while (::read(signals.get(), &info, sizeof info) < 0) {
    if (errno != EINTR) return SIGTERM;
  }
  return static_cast<int>(info.ssi_signo);
}

}  // namespace gpumend
