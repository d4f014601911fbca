# llama-cpp-python forces on a library of command-line helpers, which is slow to compile and unused.
set(LLAMA_BUILD_COMMON OFF)
