#include "platform/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <span>
#include <thread>

#include "model/text.h"
#include "platform/file.h"

namespace gpumend::supervisor {
namespace {

// It does not name gpumend, so that whoever kills gpumend by name leaves the supervisor to clear up.
constexpr std::string_view own_name = "command-supervisor";
constexpr std::string_view may_finish = "may-finish";
constexpr std::size_t own_arguments = 3;

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  std::error_code error;
  for (std::filesystem::directory_iterator at("/proc", error), end; !error && at != end; at.increment(error)) {
    const auto pid = to_number<pid_t>(at->path().filename().string());
    const std::string stat = pid ? read_file(at->path() / "stat").value_or("") : "";
    // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    if (pid && fields.size() > 2 && to_number<pid_t>(fields[2]) == ::getpid()) children.push_back(*pid);
  }
  return children;
}

// A descendant that has left the command's process group, as under timeout(1) or setsid(1), becomes the supervisor's
// child once its own parent is dead. So parents die first, and no script takes a dead child as its cue to go on.
void end_descendants(pid_t command) {
  ::kill(-command, SIGKILL);
  for (const Instant end = steady_clock() + longest_killing; steady_clock() < end; std::this_thread::sleep_for(2ms)) {
    pid_t reaped = 0;
    while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
    }
    if (reaped < 0) return;
    for (const pid_t child : own_children()) {
      ::kill(-child, SIGKILL);
      ::kill(child, SIGKILL);
    }
  }
}

void send_report(const Report& report) { ::send(lifeline, &report, sizeof report, MSG_NOSIGNAL); }

void supervise(Instant deadline, bool outlives_parent, char* const* command) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int each : {SIGCHLD, SIGTERM}) sigaddset(&signals, each);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const Descriptor caught(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!caught || ::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return send_report({.start_error = errno});
  ::fcntl(lifeline, F_SETFD, FD_CLOEXEC);
  // poll(2) passes over a negative descriptor.
  std::array<pollfd, 2> watched{{{caught.get(), POLLIN, 0}, {outlives_parent ? -1 : lifeline, POLLIN, 0}}};
  if (::poll(watched.data(), watched.size(), 0) > 0 || steady_clock() >= deadline) return;

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, *command, nullptr, &attributes, command, environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return send_report({.start_error = error});

  for (bool told_to_end = false; !told_to_end && steady_clock() < deadline;) {
    ::poll(watched.data(), watched.size(), milliseconds_until(deadline, 1h));
    told_to_end = watched[1].revents != 0;
    for (signalfd_siginfo info{}; ::read(caught.get(), &info, sizeof info) > 0;)
      told_to_end |= info.ssi_signo == SIGTERM;
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == pid) return send_report({.status = status});
    }
  }
  end_descendants(pid);
}

// It runs before `main`, with the same arguments, so that every program that can start a supervisor can also be one.
[[gnu::constructor]] void become_supervisor_if_asked(int argc, char** argv) {
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  if (arguments.size() <= own_arguments || arguments[0] != own_name) return;
  const Instant deadline(Instant::duration(to_number<Instant::rep>(arguments[1]).value_or(0)));
  supervise(deadline, arguments[2] == may_finish, arguments.subspan(own_arguments).data());
  ::_exit(0);
}

}  // namespace

std::vector<std::string> arguments_for(const Invocation& command, Instant deadline) {
  std::vector<std::string> arguments{std::string(own_name), std::to_string(deadline.time_since_epoch().count()),
                                     std::string(command.may_outlive_us ? may_finish : "ends-with-parent")};
  arguments.insert(arguments.end(), command.arguments.begin(), command.arguments.end());
  return arguments;
}

}  // namespace gpumend::supervisor
