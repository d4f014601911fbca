#pragma once

#include <mpi.h>

// MPI is loaded when a job first needs it. So one process starts without it, and a package need not
// carry a library that only works with the machine's own mpirun.
namespace pentad::comm {

// It is an InputError if MPI is not installed.
void* MpiSymbol(const char* name);

}  // namespace pentad::comm

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PENTAD_MPI_SYMBOL(Type, name)                                                   \
  ([] {                                                                                 \
    static const auto symbol = reinterpret_cast<Type>(::pentad::comm::MpiSymbol(name)); \
    return symbol;                                                                      \
  }())
#define PENTAD_MPI(function) PENTAD_MPI_SYMBOL(decltype(&function), #function)
// NOLINTEND(bugprone-macro-parentheses)

// In Open MPI, constants such as MPI_COMM_WORLD are the addresses of the library's variables.
#ifdef OMPI_PREDEFINED_GLOBAL
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(Type, variable) PENTAD_MPI_SYMBOL(Type, #variable)
#endif
