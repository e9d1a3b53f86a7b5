// Takes the place of cuda/nccl.cpp where the build found no NCCL.

#include "probe/sweep.h"

namespace gpumend::probe {
namespace {

[[noreturn]] void refuse() { throw DeviceError("this probe was built without NCCL", false); }

}  // namespace

double cuda_all_reduce(const std::vector<Buffer>&, const std::vector<Buffer>&) { refuse(); }
std::string nccl_invitation() { refuse(); }
std::unique_ptr<Transport> nccl_transport(const std::string&, std::size_t, std::size_t, std::size_t) { refuse(); }

}  // namespace gpumend::probe
