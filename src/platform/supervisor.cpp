#include "platform/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/text.h"
#include "platform/file.h"

namespace gpumend::supervisor {
namespace {

// An order starts with this. The folder, the arguments and the environment follow, each text ending in a NUL.
struct OrderHeader {
  Instant deadline;
  std::size_t arguments = 0;
  std::size_t text_size = 0;
  bool outlives_parent = false;
};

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
  send_report({.command = pid});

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

bool receive(void* into, std::size_t size) {
  return ::recv(lifeline, into, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

void await_order() {
  OrderHeader header;
  if (!receive(&header, sizeof header)) return;
  std::string text(header.text_size, '\0');
  if (!receive(text.data(), text.size())) return;

  std::vector<char*> texts;
  for (std::size_t at = 0; at < text.size(); at = text.find('\0', at) + 1) texts.push_back(&text[at]);
  const std::size_t environment = 1 + header.arguments + 1;
  texts.insert(texts.begin() + static_cast<std::ptrdiff_t>(environment) - 1, nullptr);
  texts.push_back(nullptr);
  environ = &texts[environment];

  const char* folder = texts.front();
  if (*folder != '\0' && ::chdir(folder) != 0) return send_report({.start_error = errno});
  if (!header.outlives_parent) std::ranges::for_each(reading_ends, ::close);
  supervise(header.deadline, header.outlives_parent, &texts[1]);
}

// It runs before `main`, with the same arguments, so that every program that can start a supervisor can also be one.
[[gnu::constructor]] void become_supervisor_if_asked(int argc, char** argv) {
  if (argc != 2 || std::strcmp(argv[1], option) != 0) return;
  await_order();
  ::_exit(0);
}

}  // namespace

std::string order_for(const Invocation& command, const std::vector<std::string>& environment, Instant deadline) {
  std::string text;
  // A text ends at its first NUL, as it would for exec, and so cannot pass for two.
  const auto add = [&](const std::string& each) { text.append(each, 0, each.find('\0')).push_back('\0'); };
  add(command.folder.string());
  std::ranges::for_each(command.arguments, add);
  std::ranges::for_each(environment, add);
  const OrderHeader header{deadline, command.arguments.size(), text.size(), command.may_outlive_us};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + text;
}

}  // namespace gpumend::supervisor
