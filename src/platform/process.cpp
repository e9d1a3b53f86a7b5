#include "platform/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "base/text.h"
#include "platform/clock.h"
#include "platform/file.h"
#include "platform/supervisor.h"

namespace gpumend {
namespace {

struct Pipe {
  Descriptor read;
  Descriptor write;
};

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail("cannot make a pipe: {}", last_error());
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

struct Lifeline {
  Descriptor ours;
  Descriptor supervisors;
};

Result<Lifeline> make_lifeline() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail("cannot make a pair of sockets: {}", last_error());
  return Lifeline{Descriptor(ends[0]), Descriptor(ends[1])};
}

// A process that has been started, and our ends of what leads to it.
struct Child {
  pid_t pid = 0;
  Descriptor output;
  Descriptor errors;
  Descriptor lifeline;  // only a supervisor has one
};

// Call it once a supervisor has ended. If it was killed, its command has lost its deadline, so this kills it.
std::optional<supervisor::Report> read_report(const Child& child, const Invocation& invocation) {
  pid_t command = 0;
  for (supervisor::Report report;
       ::recv(child.lifeline.get(), &report, sizeof report, MSG_DONTWAIT) == sizeof report;) {
    if (report.command == 0) return report;
    command = report.command;
  }
  if (command > 0 && !invocation.may_outlive_us) ::kill(-command, SIGKILL);
  return std::nullopt;
}

auto cannot_run(const Invocation& invocation, int error) {
  return fail("cannot run {}: {}", invocation.arguments.front(), std::generic_category().message(error));
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const std::string& change : changes) {
    const bool removal = change.ends_with('*') && !contains(change, "=");
    const std::string prefix = change.substr(0, removal ? change.size() - 1 : change.find('=') + 1);
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    if (!removal) entries.push_back(change);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// With no command, it starts a supervisor, which waits to be given one.
Result<Child> spawn(const Invocation* command) {
  const Invocation idle_supervisor{.arguments = {supervisor::own_name, supervisor::option}};
  const Invocation& invocation = command != nullptr ? *command : idle_supervisor;
  auto output = make_pipe();
  if (!output) return failure(output);
  auto errors = make_pipe();
  if (!errors) return failure(errors);
  auto lifeline = command != nullptr ? Lifeline() : make_lifeline();
  if (!lifeline) return failure(lifeline);

  std::vector<std::string> arguments = invocation.arguments;
  std::vector<std::string> environment = environment_with(invocation.environment);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output->write.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors->write.get(), STDERR_FILENO);
  int first_to_close = STDERR_FILENO + 1;
  std::vector<int> kept;
  if (command == nullptr) kept = {lifeline->supervisors.get(), output->read.get(), errors->read.get()};
  // The descriptors are first copied to unused numbers, since one may have the number that another is to get.
  const int spare = kept.empty() ? 0 : std::ranges::max(kept) + first_to_close + 1;
  for (int i = 0; const int each : kept) posix_spawn_file_actions_adddup2(&actions, each, spare + i++);
  for (int i = 0; i < std::ssize(kept); ++i) posix_spawn_file_actions_adddup2(&actions, spare + i, first_to_close++);
  posix_spawn_file_actions_addclosefrom_np(&actions, first_to_close);
  if (!invocation.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, invocation.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const char* program = command != nullptr ? arguments.front().c_str() : supervisor::program;
  const int error = posix_spawnp(&pid, program, &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return cannot_run(invocation, error);
  return Child{pid, std::move(output->read), std::move(errors->read), std::move(lifeline->ours)};
}

// Loading this program's libraries takes longer than a scheduler takes to cordon a node, so one supervisor is started
// ahead of need. It ends by itself when this process does.
class SpareSupervisor {
 public:
  static SpareSupervisor& of_this_process() {
    static SpareSupervisor spare;
    return spare;
  }

  void keep_ready() {
    wanted_ = true;
    replace();
  }

  void replace() {
    const std::scoped_lock lock(mutex_);
    if (!wanted_ || ready_) return;
    if (auto started = spawn(nullptr)) ready_ = std::move(*started);
  }

  // Starts another if there is none, or if somebody has killed it. One that was stopped is woken.
  Result<Child> take() {
    std::unique_lock lock(mutex_);
    std::optional<Child> spare = std::exchange(ready_, std::nullopt);
    lock.unlock();
    if (spare && ::waitpid(spare->pid, nullptr, WNOHANG) == 0 && ::kill(spare->pid, SIGCONT) == 0)
      return std::move(*spare);
    return spawn(nullptr);
  }

 private:
  std::atomic<bool> wanted_ = false;
  std::mutex mutex_;
  std::optional<Child> ready_;
};

// A supervisor that does not get its whole order starts nothing, which the caller sees as the lack of a report.
Result<Child> spawn_supervised(const Invocation& invocation, Instant deadline) {
  auto child = SpareSupervisor::of_this_process().take();
  if (!child) return child;
  const int lifeline = child->lifeline.get();
  const timeval patience{.tv_sec = std::chrono::ceil<std::chrono::seconds>(invocation.timeout).count() + 1};
  ::setsockopt(lifeline, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const std::string order = supervisor::order_for(invocation, environment_with(invocation.environment), deadline);
  ::send(lifeline, order.data(), order.size(), MSG_NOSIGNAL);
  return child;
}

// Reads what is there, and closes the pipe at its end. Past the limit, output is read and dropped.
void collect(Descriptor& pipe, std::string& text, const Invocation& invocation) {
  const std::size_t most = invocation.max_output_bytes;
  std::array<char, 65536> buffer;
  for (int round = 0; pipe && round < 16; ++round) {
    const ssize_t size = ::read(pipe.get(), buffer.data(), buffer.size());
    if (size == 0) pipe = {};
    if (size <= 0) return;
    if (invocation.keeps_end && text.size() > 2 * most) text.erase(0, text.size() - most);
    if (invocation.keeps_end || text.size() <= most) text.append(buffer.data(), static_cast<std::size_t>(size));
  }
}

// A process stuck in the kernel, as on a sick GPU, cannot be killed. It is left rather than waited for.
void kill_group(pid_t pid, const Invocation& invocation) {
  ::kill(-pid, invocation.supervised ? SIGTERM : SIGKILL);
  const Duration patience = (invocation.supervised ? 2 : 1) * supervisor::longest_killing;
  for (const Instant end = steady_clock() + patience; steady_clock() < end; std::this_thread::sleep_for(2ms)) {
    if (::waitpid(pid, nullptr, WNOHANG) != 0) return;
  }
  if (invocation.stuck_processes != nullptr) invocation.stuck_processes->add(pid);
}

Result<Completion> await_end(Child& child, const Invocation& invocation, Instant deadline,
                             const std::stop_token& stop) {
  // Before Linux 5.3 there is no descriptor to wait on, and the loop looks more often instead.
  const Descriptor ended(static_cast<int>(::syscall(SYS_pidfd_open, child.pid, 0)));
  const Descriptor stopped(::eventfd(0, EFD_CLOEXEC));
  const std::stop_callback wake(stop, [&stopped] { ::eventfd_write(stopped.get(), 1); });
  Completion completion;
  while (completion.ending.empty()) {
    std::array<pollfd, 4> watched{{{child.output.get(), POLLIN, 0},
                                   {child.errors.get(), POLLIN, 0},
                                   {ended.get(), POLLIN, 0},
                                   {stopped.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), milliseconds_until(deadline, ended ? 200ms : 5ms));
    int status = 0;
    const bool over = ::waitpid(child.pid, &status, WNOHANG) == child.pid;
    collect(child.output, completion.output, invocation);
    collect(child.errors, completion.errors, invocation);
    const auto report = over && invocation.supervised ? read_report(child, invocation) : std::nullopt;
    if (report && report->start_error != 0) return cannot_run(invocation, report->start_error);
    if (report) status = report->status;
    const bool ended_by_itself = over && (report || !invocation.supervised);
    if (ended_by_itself && WIFEXITED(status)) {
      completion.exit_code = WEXITSTATUS(status);
      completion.ending = fmt::format("exited with {}", WEXITSTATUS(status));
    } else if (ended_by_itself) {
      completion.ending = fmt::format("was killed by signal {}", WTERMSIG(status));
    } else if (steady_clock() >= deadline) {
      if (!over) kill_group(child.pid, invocation);
      completion.hung = true;
      completion.ending = "did not finish within " + format_duration(invocation.timeout);
    } else if (over) {
      completion.ending = "was cut short, since its supervisor was stopped";
    } else if (stop.stop_requested()) {
      if (!invocation.may_outlive_us) kill_group(child.pid, invocation);
      completion.ending = "was still running at shutdown";
    }
  }
  return completion;
}

}  // namespace

std::size_t StuckProcesses::count() {
  std::erase_if(pids_, [](pid_t pid) { return ::waitpid(pid, nullptr, WNOHANG) != 0; });
  return pids_.size();
}

std::string Completion::describe() const {
  const std::string_view said = trim(trim(errors).empty() ? output : errors);
  if (said.empty()) return ending;
  return fmt::format("{}: {}", ending, printable(said.substr(said.rfind('\n') + 1), 300));
}

Result<Completion> run_process(const Invocation& invocation, const std::stop_token& stop) {
  if (invocation.arguments.empty()) return fail("the command is empty");
  if (invocation.supervised && !invocation.may_outlive_us && stop.stop_requested())
    return fail("{} was called off", invocation.arguments.front());
  if (invocation.stuck_processes != nullptr && invocation.stuck_processes->count() >= StuckProcesses::most)
    return Completion{.ending = fmt::format("was not started, since {} before it are stuck", StuckProcesses::most),
                      .hung = true};
  const Instant deadline = steady_clock() + invocation.timeout;
  auto child = invocation.supervised ? spawn_supervised(invocation, deadline) : spawn(&invocation);
  if (!child) return failure(child);
  auto completion = await_end(*child, invocation, deadline, stop);
  // This comes last, so that it does not delay the command.
  if (invocation.supervised) SpareSupervisor::of_this_process().replace();
  return completion;
}

void keep_a_supervisor_ready() { SpareSupervisor::of_this_process().keep_ready(); }

Result<> find_program(const std::string& name, const std::filesystem::path& folder) {
  const auto runs = [](const std::filesystem::path& path) { return ::access(path.c_str(), X_OK) == 0; };
  if (contains(name, "/")) return runs(folder / name) ? Result<>() : fail("{} is missing or cannot be run", name);
  const char* const path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets any
  for (const std::string_view each : split(path != nullptr ? path : "/bin:/usr/bin", ':')) {
    if (runs(std::filesystem::path(each) / name)) return {};
  }
  return fail("{} is not in PATH", name);
}

Result<std::string> whole_output(const Invocation& invocation, Completion completion) {
  const std::string& program = invocation.arguments.front();
  if (!completion.succeeded()) return fail("{} {}", program, completion.describe());
  if (completion.output.size() > invocation.max_output_bytes)
    return fail("{} printed more than {} bytes", program, invocation.max_output_bytes);
  return std::move(completion.output);
}

Result<std::string> output_of(const Invocation& invocation, const std::stop_token& stop) {
  return run_process(invocation, stop).and_then([&](Completion done) {
    return whole_output(invocation, std::move(done));
  });
}

}  // namespace gpumend
