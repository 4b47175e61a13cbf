// Plays a CUDA device on the CPU, so that the kernels' own source compiles as C++.
//
// Blocks run one after another. A block's threads are coroutines that run until their next __syncthreads(), in an
// order that is reversed at each barrier and each block, so that a missing barrier changes the result.

#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks
#include <math.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include <algorithm>
#include <utility>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)
#define __shared__ static
#define __ffs __builtin_ffs

using std::max;
using std::min;

static struct { unsigned x; } threadIdx, blockIdx, gridDim;

template <class T> T atomicAdd(T* at, T value) { return std::exchange(*at, *at + value); }
template <class T> T atomicCAS(T* at, T expected, T value) { return std::exchange(*at, *at == expected ? value : *at); }

inline long long __double_as_longlong(double value) {
    long long bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

namespace standin {

constexpr int MOST_THREADS = 1024;
static jmp_buf scheduler;
static struct { jmp_buf resume; bool started, finished; char stack[1 << 16]; } threads[MOST_THREADS];
static void (*kernel)(void**);
static void** arguments;

__attribute__((noinline)) static void yield() {
    if (!_setjmp(threads[threadIdx.x].resume)) _longjmp(scheduler, 1);
}

static void thread_main() {
    for (;;) {
        kernel(arguments);
        threads[threadIdx.x].finished = true;
        yield();
    }
}

__attribute__((noinline)) static void resume() {
    auto& thread = threads[threadIdx.x];
    if (_setjmp(scheduler)) return;
    if (std::exchange(thread.started, true)) _longjmp(thread.resume, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = thread.stack;
    context.uc_stack.ss_size = sizeof thread.stack;
    makecontext(&context, thread_main, 0);
    setcontext(&context);
}

// Returns false if some threads of a block ended while others waited at a barrier.
static bool launch(void (*entry)(void**), unsigned blocks, unsigned n_threads, void** values) {
    kernel = entry;
    arguments = values;
    gridDim.x = blocks;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        for (unsigned turn = blockIdx.x, finished = 0; finished < n_threads; turn++) {
            for (unsigned i = 0; i < n_threads; i++) {
                threadIdx.x = turn % 2 ? n_threads - 1 - i : i;
                resume();
                finished += std::exchange(threads[threadIdx.x].finished, false);
            }
            if (0 < finished && finished < n_threads) {
                for (auto& thread : threads) thread.started = false;
                return false;
            }
        }
    }
    return true;
}

template <class... Parameters, size_t... I>
void call(void (*function)(Parameters...), void** values, std::index_sequence<I...>) {
    function(*static_cast<Parameters*>(values[I])...);
}

template <class... Parameters> void call(void (*function)(Parameters...), void** values) {
    call(function, values, std::index_sequence_for<Parameters...>{});
}

// How a parameter is passed, as NumPy would spell its type. Plans are structs of 64-bit integers.
template <class T> constexpr const char* spelling = std::is_class_v<T> ? "i8" : "?";
template <> constexpr const char* spelling<void> = "";
template <> constexpr const char* spelling<int> = "i4";
template <> constexpr const char* spelling<unsigned> = "u4";
template <> constexpr const char* spelling<long long> = "i8";
template <> constexpr const char* spelling<unsigned long long> = "u8";
template <> constexpr const char* spelling<double> = "f8";

template <class... Parameters> void spell(void (*)(Parameters...), char* text) {
    ((strcat(text, std::is_pointer_v<Parameters> ? " *" : " "),
      strcat(text, spelling<std::remove_const_t<std::remove_pointer_t<Parameters>>>)),
     ...);
}

}  // namespace standin

inline void __syncthreads() { standin::yield(); }

#define EXPORT(name)                                                                                  \
    extern "C" void spell_##name(char* text) { standin::spell(name, text); }                          \
    extern "C" int launch_##name(unsigned blocks, unsigned n_threads, void** values) {                \
        return standin::launch([](void** v) { standin::call(name, v); }, blocks, n_threads, values); \
    }
