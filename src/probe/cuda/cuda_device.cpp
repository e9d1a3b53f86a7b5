#include "probe/cuda/cuda_device.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace gpumend::probe::cuda {
namespace {

// The driver compiles these for whatever GPU it has.
constexpr const char* ptx_for_older_gpus =
#include "probe/cuda/kernels_sm52.inc"
    ;
constexpr const char* ptx_for_tensor_cores =
#include "probe/cuda/kernels_sm80.inc"
    ;

constexpr std::size_t word_bytes = sizeof(std::uint32_t);
constexpr std::size_t totals_bytes = buffer_threads * sizeof(std::uint64_t);

Address address_of(const void* memory) { return std::bit_cast<Address>(memory); }

template <class T>
T* as(const Buffer& buffer) {
  return static_cast<T*>(buffer.memory.get());
}

// The side is 8,192 on any GPU of over 4 GiB. The all-reduce needs the most memory, and then takes at most half of it.
std::size_t side_for(std::size_t memory_bytes) {
  std::size_t side = 8192;
  while (side > tile_side && 64 * side * side > memory_bytes) side /= 2;
  return side;
}

std::string text_of(const Uuid& uuid) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || (i >= 4 && i <= 10 && i % 2 == 0)) text += '-';
    text += {"0123456789abcdef"[uuid.at(i) >> 4U], "0123456789abcdef"[uuid.at(i) & 15U]};
  }
  return text;
}

}  // namespace

Gpu::Gpu(std::shared_ptr<const Driver> driver, int index)
    : driver_(std::move(driver)), part_{.kind = "gpu", .name = std::to_string(index)} {
  const auto known = [&](Status status) {
    if (described_ == success) described_ = status;
    return status == success;
  };
  constexpr int room = 255;
  std::array<char, room + 1> text{};
  Uuid uuid{};
  std::size_t memory_bytes = 0;
  if (known(driver_->cuDeviceGet(&device_, index))) {
    if (known(driver_->cuDeviceGetPCIBusId(text.data(), room, device_))) part_.pci = text.data();
    if (known(driver_->cuDeviceGetName(text.data(), room, device_))) part_.model = text.data();
    // The first version of this call gives the whole GPU's even with MIG, as NVML does.
    if (known(driver_->cuDeviceGetUuid(&uuid, device_))) part_.uuid = text_of(uuid);
    known(driver_->cuDeviceGetAttribute(&capability_, capability_major, device_));
    known(driver_->cuDeviceGetAttribute(&multiprocessors_, multiprocessor_count, device_));
    known(driver_->cuDeviceTotalMem_v2(&memory_bytes, device_));
  }
  side_ = side_for(memory_bytes);
}

void Gpu::open() {
  const Driver& api = *driver_;
  const char* const what = "opening the GPU";
  api.check(described_, what);
  api.check(api.cuDevicePrimaryCtxRetain(&context_, device_), what);
  api.check(api.cuCtxSetCurrent(context_), what);
  Handle module = nullptr;
  api.check(api.cuModuleLoadData(&module, capability_ >= 8 ? ptx_for_tensor_cores : ptx_for_older_gpus),
            "compiling the kernels");
#define GPUMEND_LOAD_KERNEL(name, ...) \
  api.check(api.cuModuleGetFunction(&name##_.function, module, #name), "loading the kernel " #name);
  GPUMEND_KERNELS(GPUMEND_LOAD_KERNEL)
#undef GPUMEND_LOAD_KERNEL
  // Such streams never wait for another, so work that is stuck holds up only its own.
  api.check(api.cuStreamCreate(&stream_, non_blocking_stream), what);
  api.check(api.cuStreamCreate(&spare_stream_, non_blocking_stream), what);
  api.check(api.cuEventCreate(&began_, 0), what);
  api.check(api.cuEventCreate(&ended_, 0), what);
  api.check(api.cuMemAlloc_v2(&totals_, totals_bytes + word_bytes), what);
  api.check(api.cuMemAllocHost_v2(&totals_on_host_, totals_bytes), what);
  opened_ = true;
}

void Gpu::select() {
  const std::scoped_lock lock(opening_);
  if (!opened_) open();
  driver_->check(driver_->cuCtxSetCurrent(context_), "selecting the GPU");
}

Handle Gpu::new_stream() {
  select();
  Handle stream = nullptr;
  driver_->check(driver_->cuStreamCreate(&stream, non_blocking_stream), "making a stream");
  return stream;
}

template <class... Parameters>
void Gpu::launch(Kernel<void(Parameters...)> kernel, Grid grid, Handle stream,
                 std::type_identity_t<Parameters>... arguments) {
  std::array<void*, sizeof...(Parameters)> places{static_cast<void*>(&arguments)...};
  driver_->check(driver_->cuLaunchKernel(kernel.function, static_cast<unsigned>(grid.blocks), 1, 1, grid.threads, 1, 1,
                                         0, stream, places.data(), nullptr),
                 "launching a kernel");
}

Gpu::Grid Gpu::grid_for(std::size_t count) const {
  // Eight blocks fill a multiprocessor.
  return {std::min((count / buffer_threads) + 1, 8 * static_cast<std::size_t>(multiprocessors_)), buffer_threads};
}

double Gpu::run(const char* what, const std::function<void()>& start) {
  select();
  const Driver& api = *driver_;
  api.check(api.cuEventRecord(began_, stream_), what);
  start();
  api.check(api.cuEventRecord(ended_, stream_), what);
  api.check(api.cuStreamSynchronize(stream_), what);
  float milliseconds = 0;
  api.check(api.cuEventElapsedTime(&milliseconds, began_, ended_), what);
  return milliseconds / 1000.0;
}

std::size_t Gpu::free_bytes() {
  select();
  std::size_t free = 0;
  std::size_t total = 0;
  driver_->check(driver_->cuMemGetInfo_v2(&free, &total), "reading the free memory");
  return free;
}

Buffer Gpu::allocate(std::size_t words) {
  select();
  Address address = 0;
  driver_->check(driver_->cuMemAlloc_v2(&address, words * word_bytes), "allocating");
  const auto release = [driver = driver_, context = context_](void* memory) {
    if (driver->cuCtxSetCurrent(context) == success) driver->cuMemFree_v2(address_of(memory));
  };
  return {{std::bit_cast<void*>(address), release}, words};
}

Buffer Gpu::allocate_on_host(std::size_t words) {
  select();
  void* made = nullptr;
  driver_->check(driver_->cuMemAllocHost_v2(&made, words * word_bytes), "allocating on the host");
  const auto release = [driver = driver_, context = context_](void* memory) {
    if (driver->cuCtxSetCurrent(context) == success) driver->cuMemFreeHost(memory);
  };
  return {{made, release}, words};
}

void Gpu::start_fill(const Buffer& buffer, Fill fill, Handle stream) {
  launch(fill_words_, grid_for(buffer.words), stream, buffer.data(), buffer.words,
         static_cast<std::uint32_t>(fill.pattern), fill.seed);
}

void Gpu::fill(const Buffer& buffer, Fill fill) {
  run("writing", [&] { start_fill(buffer, fill, stream_); });
}

std::uint64_t Gpu::total_of(const std::function<void(std::uint64_t*)>& start) {
  run("reading", [&] {
    auto* const totals = std::bit_cast<std::uint64_t*>(totals_);
    launch(fill_words_, grid_for(0), stream_, std::bit_cast<std::uint32_t*>(totals_), totals_bytes / word_bytes,
           static_cast<std::uint32_t>(Pattern::zeros), 0);
    start(totals);
    driver_->check(driver_->cuMemcpyAsync(address_of(totals_on_host_), totals_, totals_bytes, stream_), "reading");
  });
  const auto* const totals = static_cast<const std::uint64_t*>(totals_on_host_);
  return std::accumulate(totals, totals + buffer_threads, std::uint64_t{0});
}

std::uint64_t Gpu::count_wrong(const Buffer& buffer, Fill fill) {
  return total_of([&](std::uint64_t* totals) {
    launch(count_wrong_, grid_for(buffer.words), stream_, buffer.data(), buffer.words,
           static_cast<std::uint32_t>(fill.pattern), fill.seed, totals);
  });
}

std::uint64_t Gpu::checksum(const Buffer& buffer) {
  return total_of([&](std::uint64_t* totals) {
    launch(checksum_, grid_for(buffer.words), stream_, buffer.data(), buffer.words, totals);
  });
}

double Gpu::copy(const Buffer& to, const Buffer& from) {
  return run("copying", [&] {
    driver_->check(driver_->cuMemcpyAsync(address_of(to.data()), address_of(from.data()), from.bytes(), stream_),
                   "copying");
  });
}

bool Gpu::connect(Device& peer) {
  Gpu& other = dynamic_cast<Gpu&>(peer);
  other.select();
  select();
  int possible = 0;
  driver_->check(driver_->cuDeviceCanAccessPeer(&possible, device_, other.device_), "looking for a path");
  if (possible == 0) return false;
  const Status status = driver_->cuCtxEnablePeerAccess(other.context_, 0);
  if (status == too_many_peers || status == peer_access_unsupported) return false;
  if (status != peer_access_already_enabled) driver_->check(status, "connecting");
  return true;
}

void Gpu::add(const Buffer& sums, const Buffer& terms) {
  run("adding",
      [&] { launch(add_floats_, grid_for(sums.words), stream_, as<float>(sums), as<float>(terms), sums.words); });
}

Buffer Gpu::matrix(Fill fill) {
  const std::size_t count = side_ * side_;
  Buffer made = allocate(count / 2);
  run("writing", [&] {
    launch(fill_halves_, grid_for(count), stream_, as<std::uint16_t>(made), count,
           static_cast<std::uint32_t>(fill.pattern), fill.seed);
  });
  return made;
}

Method Gpu::prepare_to_multiply() {
  if (method_) return *method_;
  select();
  const SharedLibrary library = CublasLt::find(*driver_);
  if (!library.loaded()) return method_.emplace(builtin);
  const Buffer zeros = matrix({Pattern::zeros});
  const Buffer product = allocate(side_ * side_);
  try {
    cublaslt_.emplace(library, capability_, side_,
                      allocate(std::min(product.bytes(), CublasLt::most_workspace_bytes) / word_bytes));
    // Some libraries fail only at their first product.
    multiply(product, zeros, zeros);
    return method_.emplace("cublaslt");
  } catch (const std::runtime_error& error) {
    // If the GPU itself failed, its error persists, and the probe's own kernel will meet it too.
    cublaslt_.reset();
    return method_.emplace(builtin, std::string("cuBLASLt was not used: ") + error.what());
  }
}

double Gpu::multiply(const Buffer& product, const Buffer& a, const Buffer& b) {
  return run("multiplying", [&] {
    if (cublaslt_) return cublaslt_->start(product, a, b, stream_);
    const std::size_t tiles = side_ / tile_side;
    launch(multiply_, {tiles * tiles, capability_ >= 8 ? tensor_core_threads : plain_threads}, stream_,
           as<float>(product), as<std::uint16_t>(a), as<std::uint16_t>(b), static_cast<std::uint32_t>(side_));
  });
}

void Gpu::check_alive() {
  select();
  launch(fill_words_, grid_for(0), spare_stream_, std::bit_cast<std::uint32_t*>(totals_ + totals_bytes), 1,
         static_cast<std::uint32_t>(Pattern::zeros), 0);
  driver_->check(driver_->cuStreamSynchronize(spare_stream_), "running a small kernel");
}

Gpus find_gpus(const std::string& driver_root, bool only_builtin) {
  const auto driver = Driver::start(driver_root, only_builtin);
  int count = 0;
  if (driver) driver->check(driver->cuDeviceGetCount(&count), "counting the GPUs");
  Gpus gpus;
  gpus.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) gpus.push_back(std::make_shared<Gpu>(driver, index));
  return gpus;
}

}  // namespace gpumend::probe::cuda
