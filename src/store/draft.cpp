#include "store/draft.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/text.h"
#include "store/sqlite.h"

namespace gpumend {
namespace {

bool has_name_of_draft(const std::filesystem::path& path) {
  const std::string pid = path.stem().extension();
  return path.extension() == ".part" && pid.size() > 1 && to_number<unsigned>(std::string_view(pid).substr(1));
}

// A draft that is still being written is locked. Files of other programs may have such a name too.
void remove_abandoned_drafts(const std::filesystem::path& file) {
  std::error_code error;
  for (std::filesystem::directory_iterator each(std::filesystem::absolute(file, error).parent_path(), error), end;
       each != end; each.increment(error)) {
    const std::filesystem::path& path = each->path();
    if (!has_name_of_draft(path) || !is_regular_file(each->symlink_status(error))) continue;
    const auto lock = lock_database(path, IfAbsent::fail);
    if (lock && (path.stem().stem() == file.filename() || is_gpumend_database(*lock))) ::unlink(path.c_str());
  }
}

[[noreturn]] void remove_once_closed(int lifeline, const char* path) {
  char byte = 0;
  if (::read(lifeline, &byte, 1) == 0) ::unlink(path);
  ::_exit(0);
}

}  // namespace

Result<std::unique_ptr<Draft>> Draft::beside(const std::filesystem::path& file) {
  remove_abandoned_drafts(file);
  std::unique_ptr<Draft> draft(new Draft(fmt::format("{}.{}.part", file.string(), ::getpid())));
  if (std::error_code error; std::filesystem::exists(draft->path_, error))
    return fail("{} exists already", draft->path_.string());

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail("cannot make a pipe: {}", last_error());
  const Descriptor watched(ends[0]);
  draft->lifeline_ = Descriptor(ends[1]);
  // Whatever interrupts this process must not reach the child, which gets no signals and a process group of its own.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  draft->cleaner_ = ::fork();
  if (draft->cleaner_ == 0) {
    ::close(ends[1]);
    remove_once_closed(watched.get(), draft->path_.c_str());
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (draft->cleaner_ < 0) return fail("cannot start a process: {}", last_error());
  ::setpgid(draft->cleaner_, draft->cleaner_);

  auto lock = open_file(draft->path_, O_WRONLY | O_CREAT | O_EXCL).and_then([&](const Descriptor&) {
    return lock_database(draft->path_, IfAbsent::fail);
  });
  if (!lock) return failure(lock);
  draft->lock_ = std::move(*lock);
  return draft;
}

Draft::~Draft() {
  lifeline_ = Descriptor();
  if (cleaner_ > 0) ::waitpid(cleaner_, nullptr, 0);
}

}  // namespace gpumend
