// llama.cpp looks for plug-ins only where no back end is linked in, and here the CPU's is.
#include "ggml-backend.h"

#include <filesystem>

[[maybe_unused]] static const bool loaded = [] {
    const auto program = std::filesystem::read_symlink("/proc/self/exe");
    ggml_backend_load_all_from_path(program.parent_path().c_str());
    return true;
}();
