#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "probe/cuda/cublaslt.h"
#include "probe/cuda/kernels.h"

namespace gpumend::probe::cuda {

// One GPU. It is opened when it is first used, so that one broken GPU fails only its own tests. What it opens is never
// closed, since that can hang. Its calls have no deadline; see `with_deadline`.
class Gpu : public Device {
 public:
  Gpu(std::shared_ptr<const Driver> driver, int index);

  [[nodiscard]] Part part() const override { return part_; }
  [[nodiscard]] std::size_t matrix_side() const override { return side_; }
  std::size_t free_bytes() override;
  Buffer allocate(std::size_t words) override;
  Buffer allocate_on_host(std::size_t words) override;
  void fill(const Buffer& buffer, Fill fill) override;
  std::uint64_t count_wrong(const Buffer& buffer, Fill fill) override;
  std::uint64_t checksum(const Buffer& buffer) override;
  double copy(const Buffer& to, const Buffer& from) override;
  bool connect(Device& peer) override;
  void add(const Buffer& sums, const Buffer& terms) override;
  Method prepare_to_multiply() override;
  Buffer matrix(Fill fill) override;
  double multiply(const Buffer& product, const Buffer& a, const Buffer& b) override;
  void check_alive() override;

  // ---- For NCCL

  [[nodiscard]] const Driver& driver() const { return *driver_; }
  // Opens it if need be, and makes it the calling thread's GPU.
  void select();
  [[nodiscard]] Handle new_stream();

 private:
  // A kernel whose arguments are checked against its declaration.
  template <class Signature>
  struct Kernel;
  template <class... Parameters>
  struct Kernel<void(Parameters...)> {
    Handle function = nullptr;
  };

  struct Grid {
    std::size_t blocks;
    unsigned threads;
  };

  template <class... Parameters>
  void launch(Kernel<void(Parameters...)> kernel, Grid grid, Handle stream,
              std::type_identity_t<Parameters>... arguments);
  [[nodiscard]] Grid grid_for(std::size_t count) const;
  void start_fill(const Buffer& buffer, Fill fill, Handle stream);
  void open();
  // Returns the time by the GPU's own clock.
  double run(const char* what, const std::function<void()>& start);
  std::uint64_t total_of(const std::function<void(std::uint64_t* totals)>& start);

  std::shared_ptr<const Driver> driver_;
  int device_ = 0;
  Part part_;
  int capability_ = 0;  // the major number
  int multiprocessors_ = 0;
  std::size_t side_ = 0;
  Status described_ = success;  // the first error in asking for the above

  std::mutex opening_;
  bool opened_ = false;
  Handle context_ = nullptr;
  Handle stream_ = nullptr;
  Handle spare_stream_ = nullptr;
  Handle began_ = nullptr;
  Handle ended_ = nullptr;
  Address totals_ = 0;  // and after them one word for `check_alive`
  void* totals_on_host_ = nullptr;
#define GPUMEND_KERNEL_MEMBER(name, ...) Kernel<void(__VA_ARGS__)> name##_;
  GPUMEND_KERNELS(GPUMEND_KERNEL_MEMBER)
#undef GPUMEND_KERNEL_MEMBER
  std::optional<CublasLt> cublaslt_;
  std::optional<Method> method_;
};

using Gpus = std::vector<std::shared_ptr<Gpu>>;

// Finds the NVIDIA GPUs, if there are any. The arguments and errors are those of `Driver::start`.
[[nodiscard]] Gpus find_gpus(const std::string& driver_root, bool only_builtin);

}  // namespace gpumend::probe::cuda
