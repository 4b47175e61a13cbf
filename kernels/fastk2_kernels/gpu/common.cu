// What the other files share. device.py joins them, after defining THREADS, CHUNK and MOST_PACKED_STATES.
//
// Keep to the vocabulary in tests/kernels/standin.h, so that the tests can run this source without a GPU.

typedef unsigned short u16;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ __launch_bounds__(THREADS, 3) void
#define INLINE __device__ __forceinline__

// A piece of the table: `codes` is variables × rows, and `weights` samples × rows.
struct Piece {
    const void* codes;
    i64 code_bytes;
    const void* weights;
    i64 weight_bytes;  // 0 where `weights` is a single byte that all rows share
    i64 rows;

    INLINE u32 state(i64 variable, i64 row) const {
        const i64 at = variable * rows + row;
        return code_bytes == 1 ? ((const unsigned char*)codes)[at] : ((const u16*)codes)[at];
    }

    // Both the host and the device put the lowest byte first.
    INLINE u32 weight_byte(i64 sample, i64 row, int byte) const {
        return ((const unsigned char*)weights)[(sample * rows + row) * weight_bytes + byte];
    }

    INLINE u64 weight(i64 sample, i64 row) const {
        u64 weight = weight_byte(sample, row, 0);
        for (int byte = 1; byte < weight_bytes; byte++) weight |= (u64)weight_byte(sample, row, byte) << 8 * byte;
        return weight;
    }
};

#define PIECE const void* codes, i64 code_bytes, const void* weights, i64 weight_bytes, i64 rows

// The contract's requests and terms. A row of `family` holds the parents, padding of −1, and last the child.
#define FAMILIES const int* arity, const int* family, i64 width
#define CANDIDATES const int* pool, const i64* first, const i64* start
#define TERMS const double* prior, const int* kind, i64 kinds, double divisor, double scale

// Stirling's series for lnΓ(z), less its leading terms. From z = 16 on, what it leaves out is below 1e−15.
INLINE double stirling_tail(double z) {
    const double w = 1 / (z * z);
    return (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w * (1.0 / 1680 - w / 1188)))) / z;
}

// f(a, count / divisor) in the contract's fixed point. Sums of these wrap around, so they may be unsigned.
INLINE u64 term(double a, i64 count, double divisor, double scale) {
    if (count == 0) return 0;
    const double x = count / divisor;
    double value;
    if (a == 0) {
        value = x * log(x);
    } else if (a < 16) {
        value = lgamma(a + x) - lgamma(a);
    } else {  // the two values of lnΓ would cancel
        value = (a - 0.5) * log1p(x / a) + x * (log(a + x) - 1) + (stirling_tail(a + x) - stirling_tail(a));
    }
    return (u64)llrint(value * scale);
}

// Replaces each fixed-point sum by its score. One block a request.
KERNEL finish_scores(FAMILIES, CANDIDATES, TERMS, const double* penalty, u64* sums) {
    const i64 request = blockIdx.x, n_scores = start[request + 1] - start[request];
    for (i64 i = threadIdx.x; i < n_scores; i += THREADS) {
        const int candidate = i ? pool[first[request] + i - 1] : -1;
        bool in_family = false;
        for (i64 m = 0; i && m < width; m++) in_family |= family[request * width + m] == candidate;
        u64* sum = sums + start[request] + i;
        const double score = (i64)*sum / scale - penalty[request * kinds + (i ? kind[candidate] : 0)];
        *sum = in_family ? 0xFFF0000000000000ull /* −inf */ : (u64)__double_as_longlong(score);
    }
}
