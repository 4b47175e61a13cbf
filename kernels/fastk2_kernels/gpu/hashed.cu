// Counting into hash tables, one a score: for families and candidates too large for a dense table.
//
// A table is a trie. A key is a node's number and 32 bits of further states, and the slot that holds the key numbers
// the next node. So any number of parents is counted exactly, in memory that grows with the rows.

constexpr int MOST_PROBES = 128;
constexpr u64 ROOT = 1, FIRST_NODE = 2, FULL = 0;

struct Trie {
    i64 request, sample;
    i64 candidate;    // −1 for the family alone
    i64 score;        // its place in `sums`
    i64 part, parts;  // it takes the configurations whose hash leaves this remainder
    i64 slots, offset;
};

// The finaliser of SplitMix64.
INLINE u64 scramble(u64 x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ull;
    x = (x ^ x >> 27) * 0x94D049BB133111EBull;
    return x ^ x >> 31;
}

// The node that `states` leads to from `node`, made if it is new.
INLINE u64 descend(u64* keys, u64 slots, u64 node, u64 states) {
    if (node == FULL) return FULL;
    const u64 key = node << 32 | states;
    u64 slot = (scramble(key) >> 32) * slots >> 32;
    for (int probe = 0; probe < MOST_PROBES; probe++) {
        u64 found = keys[slot];  // a key never changes once it is written, so only a zero can be stale
        if (found == 0) found = atomicCAS(keys + slot, 0ull, key);
        if (found == 0 || found == key) return FIRST_NODE + slot;
        if (++slot == slots) slot = 0;
    }
    return FULL;
}

// Adds a piece to the tries: N_jk to the node of each cell, and −N_j to that of each configuration. Sets `overflow`
// if a trie is full. One block a trie and chunk.
KERNEL count_tries(PIECE, FAMILIES, const Trie* tries, i64 n_tries, u64* keys, u64* counts, int* overflow) {
    const Piece piece{codes, code_bytes, weights, weight_bytes, rows};
    const Trie trie = tries[blockIdx.x % n_tries];
    const i64 top = blockIdx.x / n_tries * CHUNK, end = min(top + CHUNK, rows);
    const int* members = family + trie.request * width;
    const auto parent = [&](i64 m) { return m < width - 1 ? members[m] : (int)trie.candidate; };
    for (i64 row = top + threadIdx.x; row < end; row += THREADS) {
        const u64 weight = piece.weight(trie.sample, row);
        if (weight == 0) continue;
        if (trie.parts > 1) {
            u64 hash = 0;
            for (i64 m = 0; m < width; m++)
                if (parent(m) >= 0) hash = scramble(hash + 1 + piece.state(parent(m), row));
            if (hash % trie.parts != (u64)trie.part) continue;
        }
        u64 node = ROOT, states = 0, space = 1;
        for (i64 m = 0; m < width; m++) {
            const int variable = parent(m);
            if (variable < 0) continue;
            if (space * arity[variable] > 1ull << 32) {
                node = descend(keys + trie.offset, trie.slots, node, states);
                states = 0;
                space = 1;
            }
            states = states * arity[variable] + piece.state(variable, row);
            space *= arity[variable];
        }
        const u64 configuration = descend(keys + trie.offset, trie.slots, node, states);
        const u64 cell = descend(keys + trie.offset, trie.slots, configuration, piece.state(members[width - 1], row));
        if (cell == FULL) {
            *overflow = 1;
            return;
        }
        atomicAdd(counts + trie.offset + (configuration - FIRST_NODE), 0 - weight);
        atomicAdd(counts + trie.offset + (cell - FIRST_NODE), weight);
    }
}

// Adds the tries' terms to `sums`. The same number of blocks share each trie.
KERNEL score_tries(FAMILIES, TERMS, const Trie* tries, i64 n_tries, const u64* counts, u64* sums) {
    const Trie trie = tries[blockIdx.x % n_tries];
    const int r = arity[family[trie.request * width + width - 1]];
    const double a = prior[trie.request * kinds + (trie.candidate < 0 ? 0 : kind[trie.candidate])];
    const i64 step = gridDim.x / n_tries * THREADS;
    u64 sum = 0;
    for (i64 slot = blockIdx.x / n_tries * THREADS + threadIdx.x; slot < trie.slots; slot += step) {
        const i64 count = counts[trie.offset + slot];
        if (count < 0) sum -= term(r * a, -count, divisor, scale);
        else sum += term(a, count, divisor, scale);
    }
    if (sum) atomicAdd(sums + trie.score, sum);
}
