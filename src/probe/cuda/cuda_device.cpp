#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "probe/cuda/kernels.h"
#include "probe/tests.h"

namespace gpumend::probe {
namespace {

using cuda::check;

constexpr std::size_t side = 8192;
constexpr std::size_t workspace_bytes = 32U << 20U;

void check(cublasStatus_t status, const char* what) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw DeviceError(std::string(what) + ": " + cublasLtGetStatusString(status),
                    status == CUBLAS_STATUS_EXECUTION_FAILED);
}

// Owns what `create` makes.
template <class Handle, class Status, class Create>
std::shared_ptr<Handle> own(Status (*destroy)(Handle*), const char* what, const Create& create) {
  Handle* handle = nullptr;
  check(create(&handle), what);
  return {handle, destroy};
}

// bfloat16 in and floats out, on the tensor cores, as in training. The method is chosen once, so that each product
// is rounded alike.
class Multiplier {
 public:
  explicit Multiplier(Buffer workspace) : workspace_(std::move(workspace)) {
    const cublasOperation_t transposed = CUBLAS_OP_T;
    check(cublasLtMatmulDescSetAttribute(operation_.get(), CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed),
          "cuBLASLt");
    const auto wishes = own(cublasLtMatmulPreferenceDestroy, "cuBLASLt", cublasLtMatmulPreferenceCreate);
    check(cublasLtMatmulPreferenceSetAttribute(wishes.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                               sizeof workspace_bytes),
          "cuBLASLt");
    int found = 0;
    check(cublasLtMatmulAlgoGetHeuristic(library_.get(), operation_.get(), factor_.get(), factor_.get(), product_.get(),
                                         product_.get(), wishes.get(), 1, &method_, &found),
          "choosing how to multiply");
    if (found == 0) throw DeviceError("this GPU cannot multiply bfloat16", false);
  }

  // cuBLAS counts by columns, which swaps the factors.
  void start(const Buffer& product, const Buffer& a, const Buffer& b) {
    const float one = 1;
    const float zero = 0;
    check(cublasLtMatmul(library_.get(), operation_.get(), &one, b.data(), factor_.get(), a.data(), factor_.get(),
                         &zero, product.data(), product_.get(), product.data(), product_.get(), &method_.algo,
                         workspace_.data(), workspace_bytes, nullptr),
          "multiplying");
  }

 private:
  using Layout = std::shared_ptr<std::remove_pointer_t<cublasLtMatrixLayout_t>>;
  static Layout square(cudaDataType type) {
    return own(cublasLtMatrixLayoutDestroy, "cuBLASLt",
               [type](auto* made) { return cublasLtMatrixLayoutCreate(made, type, side, side, side); });
  }

  Buffer workspace_;
  std::shared_ptr<std::remove_pointer_t<cublasLtHandle_t>> library_ =
      own(cublasLtDestroy, "starting cuBLASLt", cublasLtCreate);
  std::shared_ptr<std::remove_pointer_t<cublasLtMatmulDesc_t>> operation_ =
      own(cublasLtMatmulDescDestroy, "cuBLASLt",
          [](auto* made) { return cublasLtMatmulDescCreate(made, CUBLAS_COMPUTE_32F, CUDA_R_32F); });
  Layout factor_ = square(CUDA_R_16BF);
  Layout product_ = square(CUDA_R_32F);
  cublasLtMatmulHeuristicResult_t method_{};
};

// It touches its GPU only when it is used, so that one broken GPU fails only its own tests.
class CudaDevice : public Device {
 public:
  explicit CudaDevice(int index) : index_(index), part_{.kind = "gpu", .name = std::to_string(index)} {
    cudaDeviceProp properties{};
    std::array<char, 32> address{};
    if (cudaDeviceGetPCIBusId(address.data(), address.size(), index) == cudaSuccess) part_.pci = address.data();
    if (cudaGetDeviceProperties(&properties, index) != cudaSuccess) return;
    part_.model = properties.name;
    part_.uuid = "GPU";
    for (unsigned i = 0; i < sizeof properties.uuid.bytes; ++i) {
      const auto byte = static_cast<unsigned char>(properties.uuid.bytes[i]);
      if (i == 0 || (i >= 4 && i <= 10 && i % 2 == 0)) part_.uuid += '-';
      part_.uuid += {"0123456789abcdef"[byte >> 4U], "0123456789abcdef"[byte & 15U]};
    }
  }

  [[nodiscard]] Part part() const override { return part_; }
  [[nodiscard]] std::size_t matrix_side() const override { return side; }

  std::size_t free_bytes() override {
    select();
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "reading the free memory");
    return free;
  }

  Buffer allocate(std::size_t words) override {
    select();
    return {own(cudaFree, "allocating", [&](void** made) { return cudaMalloc(made, words * sizeof(std::uint32_t)); }),
            words};
  }

  Buffer allocate_on_host(std::size_t words) override {
    select();
    return {own(cudaFreeHost, "allocating on the host",
                [&](void** made) { return cudaMallocHost(made, words * sizeof(std::uint32_t)); }),
            words};
  }

  void fill(const Buffer& buffer, Fill fill) override {
    run("writing", [&] { cuda::start_fill(buffer.data(), buffer.words, fill); });
  }

  std::uint64_t count_wrong(const Buffer& buffer, Fill fill) override {
    return total_of([&](auto* total) { cuda::start_count_wrong(buffer.data(), buffer.words, fill, total); });
  }

  std::uint64_t checksum(const Buffer& buffer) override {
    return total_of([&](auto* total) { cuda::start_checksum(buffer.data(), buffer.words, total); });
  }

  double copy(const Buffer& to, const Buffer& from) override {
    return run("copying",
               [&] { check(cudaMemcpyAsync(to.data(), from.data(), from.bytes(), cudaMemcpyDefault), "copying"); });
  }

  bool connect(Device& peer) override {
    select();
    const int other = dynamic_cast<CudaDevice&>(peer).index_;
    int possible = 0;
    check(cudaDeviceCanAccessPeer(&possible, index_, other), "looking for a path");
    if (possible == 0) return false;
    const cudaError_t status = cudaDeviceEnablePeerAccess(other, 0);
    cudaGetLastError();
    if (status != cudaErrorPeerAccessAlreadyEnabled) check(status, "connecting");
    return true;
  }

  Buffer matrix(Fill fill) override {
    Buffer made = allocate(side * side / 2);
    run("writing", [&] { cuda::start_fill_halves(static_cast<std::uint16_t*>(made.memory.get()), side * side, fill); });
    return made;
  }

  double multiply(const Buffer& product, const Buffer& a, const Buffer& b) override {
    if (!multiplier_) multiplier_ = std::make_unique<Multiplier>(allocate(workspace_bytes / sizeof(std::uint32_t)));
    return run("multiplying", [&] { multiplier_->start(product, a, b); });
  }

 private:
  using Event = std::shared_ptr<CUevent_st>;

  // An error that a call has reported already must not be put down to the next.
  void select() const {
    cudaGetLastError();
    check(cudaSetDevice(index_), "opening the GPU");
  }

  // By the GPU's own clock.
  double run(const char* what, const std::function<void()>& start) {
    select();
    for (Event* each : {&began_, &ended_}) {
      if (!*each) *each = own(cudaEventDestroy, what, [](cudaEvent_t* made) { return cudaEventCreate(made); });
    }
    check(cudaEventRecord(began_.get()), what);
    start();
    check(cudaGetLastError(), what);
    check(cudaEventRecord(ended_.get()), what);
    check(cudaEventSynchronize(ended_.get()), what);
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, began_.get(), ended_.get()), what);
    return milliseconds / 1000.0;
  }

  std::uint64_t total_of(const std::function<void(unsigned long long*)>& start) {
    if (!total_.memory) total_ = allocate(2);
    unsigned long long total = 0;
    run("reading", [&] {
      check(cudaMemsetAsync(total_.data(), 0, sizeof total), "reading");
      start(static_cast<unsigned long long*>(total_.memory.get()));
      check(cudaMemcpy(&total, total_.data(), sizeof total, cudaMemcpyDeviceToHost), "reading");
    });
    return total;
  }

  int index_;
  Part part_;
  Event began_;
  Event ended_;
  Buffer total_;
  std::unique_ptr<Multiplier> multiplier_;
};

}  // namespace

void cuda::check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  // The probe's own accesses are known to be sound, so a fault in one is the GPU's.
  constexpr std::array broken{cudaErrorECCUncorrectable,   cudaErrorNvlinkUncorrectable, cudaErrorIllegalAddress,
                              cudaErrorIllegalInstruction, cudaErrorHardwareStackError,  cudaErrorMisalignedAddress,
                              cudaErrorInvalidPc,          cudaErrorLaunchFailure,       cudaErrorUnknown};
  throw DeviceError(std::string(what) + ": " + cudaGetErrorString(status), std::ranges::count(broken, status) > 0);
}

Devices cuda_devices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if ((status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) &&
      !has_nvidia_gpu())
    return {};
  check(status, "starting CUDA");
  Devices devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) devices.push_back(std::make_unique<CudaDevice>(index));
  return devices;
}

}  // namespace gpumend::probe
