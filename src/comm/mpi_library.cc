#ifdef PENTAD_WITH_MPI

#include "comm/mpi_library.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/error.h"

namespace pentad::comm {
namespace {

void* OpenMpi() {
  const std::filesystem::path built_with = PENTAD_MPI_LIBRARY;
  for (const std::filesystem::path& name : {built_with, built_with.filename()}) {
    // MPI's own plugins look for its symbols.
    if (void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL)) return library;
  }
  throw InputError(
      "several ranks need Open MPI, which did not load: {}. Install openmpi-bin (Debian) or "
      "open-mpi (Homebrew).",
      dlerror());
}

}  // namespace

void* MpiSymbol(const char* name) {
  static void* const library = OpenMpi();
  void* const symbol = dlsym(library, name);
  if (symbol == nullptr)
    throw InputError("this MPI lacks {}, so it is not the one that Pentad was built with", name);
  return symbol;
}

}  // namespace pentad::comm

#endif
