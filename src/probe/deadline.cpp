#include "probe/deadline.h"

#include <condition_variable>
#include <sstream>
#include <thread>
#include <utility>

namespace gpumend::probe {

struct Caller::Inbox {
  std::mutex mutex;
  std::condition_variable changed;
  std::function<void()> job;
  bool closed = false;

  // Empty once it is closed.
  std::function<void()> take() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return job || closed; });
    return std::exchange(job, nullptr);
  }
};

Caller::Caller() : inbox_(std::make_shared<Inbox>()) {
  std::thread([inbox = inbox_] {
    while (const auto job = inbox->take()) job();
  }).detach();
}

Caller::~Caller() {
  const std::scoped_lock lock(inbox_->mutex);
  inbox_->closed = true;
  inbox_->changed.notify_one();
}

void Caller::start(std::function<void()> job) {
  const std::scoped_lock lock(inbox_->mutex);
  inbox_->job = std::move(job);
  inbox_->changed.notify_one();
}

Hang Caller::missed(const std::string& what, double seconds) {
  std::ostringstream text;
  text << "it hung: " << what << " did not finish in " << seconds << " s";
  return {text.str(), nullptr};
}

void HangLog::add(Result hang, bool in_setup) {
  const std::scoped_lock lock(mutex_);
  hangs_.push_back(std::move(hang));
  outside_setup_ = outside_setup_ || !in_setup;
}

Results HangLog::all() const {
  const std::scoped_lock lock(mutex_);
  return hangs_;
}

bool HangLog::any_outside_setup() const {
  const std::scoped_lock lock(mutex_);
  return outside_setup_;
}

namespace {

// Buffers that the tests no longer use. Freeing one is a call to the driver too, so it waits for the next allocation.
class Unused {
 public:
  explicit Unused(std::shared_ptr<Device> owner) : owner_(std::move(owner)) {}

  void add(Buffer buffer) {
    const std::scoped_lock lock(mutex_);
    buffers_.push_back(std::move(buffer));
  }

  [[nodiscard]] std::vector<Buffer> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(buffers_, {});
  }

 private:
  std::shared_ptr<Device> owner_;  // which must outlive them
  std::mutex mutex_;
  std::vector<Buffer> buffers_;
};

class DeviceWithDeadline : public Device {
 public:
  DeviceWithDeadline(std::shared_ptr<Device> device, double seconds, std::shared_ptr<HangLog> log)
      : device_(std::move(device)), seconds_(seconds), log_(std::move(log)) {}

  [[nodiscard]] Part part() const override { return device_->part(); }
  [[nodiscard]] std::size_t matrix_side() const override { return device_->matrix_side(); }
  [[nodiscard]] bool usable() const override { return !stuck_ && !failed_; }

  std::size_t free_bytes() override {
    return set_up("reading the free memory", [](Device& device) { return device.free_bytes(); });
  }
  Buffer allocate(std::size_t words) override {
    return lend(set_up("allocating", [=](Device& device) { return device.allocate(words); }));
  }
  Buffer allocate_on_host(std::size_t words) override {
    return lend(set_up("allocating on the host", [=](Device& device) { return device.allocate_on_host(words); }));
  }
  Buffer matrix(Fill fill) override {
    return lend(set_up("making a matrix", [=](Device& device) { return device.matrix(fill); }));
  }
  Method prepare_to_multiply() override {
    return set_up("preparing to multiply", [](Device& device) { return device.prepare_to_multiply(); });
  }
  bool connect(Device& peer) override {
    return set_up("connecting to " + peer.part().name, [other = dynamic_cast<DeviceWithDeadline&>(peer).device_](
                                                           Device& device) { return device.connect(*other); });
  }

  void fill(const Buffer& buffer, Fill fill) override {
    step("writing", [=](Device& device) { device.fill(buffer, fill); });
  }
  std::uint64_t count_wrong(const Buffer& buffer, Fill fill) override {
    return step("reading", [=](Device& device) { return device.count_wrong(buffer, fill); });
  }
  std::uint64_t checksum(const Buffer& buffer) override {
    return step("reading", [=](Device& device) { return device.checksum(buffer); });
  }
  void add(const Buffer& sums, const Buffer& terms) override {
    step("adding", [=](Device& device) { device.add(sums, terms); });
  }
  double multiply(const Buffer& product, const Buffer& a, const Buffer& b) override {
    return step("multiplying", [=](Device& device) { return device.multiply(product, a, b); });
  }
  double copy(const Buffer& to, const Buffer& from) override {
    return step("copying", [=](Device& device) { return device.copy(to, from); }, owns(to) && owns(from));
  }

  void check_alive() override {
    try {
      Caller().call("a small kernel", seconds_, [device = device_] { device->check_alive(); });
    } catch (const Hang& hang) {
      stuck_ = true;
      log_->add({.part = part(), .outcome = Outcome::hung, .detail = hang.what()}, false);
      throw Hang(hang.what(), this);
    }
  }

 private:
  // The deleter of a buffer that was lent out. It also identifies the buffer's device.
  struct BufferDeleter {
    void operator()(void*) { unused->add(std::move(buffer)); }
    std::shared_ptr<Unused> unused;
    Buffer buffer;
  };

  [[nodiscard]] Buffer lend(const Buffer& buffer) const {
    return {{buffer.memory.get(), BufferDeleter{unused_, buffer}}, buffer.words};
  }

  [[nodiscard]] bool owns(const Buffer& buffer) const {
    const auto* lender = std::get_deleter<BufferDeleter>(buffer.memory);
    return lender != nullptr && lender->unused == unused_;
  }

  template <class Work>
  std::invoke_result_t<Work, Device&> call(const std::string& what, double seconds, const Work& work) {
    if (stuck_) throw DeviceError("an earlier call to it has not returned", false);
    try {
      return caller_.call(what, seconds, [device = device_, work] { return work(*device); });
    } catch (const Hang&) {
      stuck_ = true;
      throw;
    } catch (const DeviceError& error) {
      failed_ = failed_ || error.broken;
      throw;
    }
  }

  // Runs work on the device. Unless it is `alone`, a hang may only mean that it waits for another device.
  template <class Work>
  std::invoke_result_t<Work, Device&> step(const std::string& what, const Work& work, bool alone = true) {
    try {
      return call(what, seconds_, work);
    } catch (const Hang& hang) {
      log_->add({.part = part(), .outcome = alone ? Outcome::hung : Outcome::unknown, .detail = hang.what()}, false);
      throw Hang(hang.what(), alone ? this : nullptr);
    }
  }

  // Runs work in the driver, whose locks cover the whole process. So it is not blamed for a hang if another device
  // hung.
  template <class Work>
  std::invoke_result_t<Work, Device&> set_up(const std::string& what, const Work& work) {
    const auto excuse = [] { return DeviceError("the driver has stopped answering since another GPU hung", false); };
    if (log_->driver_stuck) throw excuse();
    const bool after_a_hang = !log_->all().empty();
    try {
      return call(what, setup_factor * seconds_, [after_a_hang, unused = unused_, work](Device& device) {
        if (!after_a_hang) unused->take().clear();
        return work(device);
      });
    } catch (const Hang& hang) {
      if (after_a_hang || log_->any_outside_setup()) {
        log_->driver_stuck = true;
        throw excuse();
      }
      log_->add({.part = part(), .outcome = Outcome::hung, .detail = hang.what()}, true);
      throw Hang(hang.what(), this);
    }
  }

  std::shared_ptr<Device> device_;
  double seconds_;
  std::shared_ptr<HangLog> log_;
  std::shared_ptr<Unused> unused_ = std::make_shared<Unused>(device_);
  Caller caller_;
  bool stuck_ = false;
  bool failed_ = false;
};

}  // namespace

std::shared_ptr<Device> with_deadline(std::shared_ptr<Device> device, double seconds, std::shared_ptr<HangLog> log) {
  return std::make_shared<DeviceWithDeadline>(std::move(device), seconds, std::move(log));
}

}  // namespace gpumend::probe
