// Counting into dense tables: every candidate of a request in one pass over the rows.
//
// Each state but the first of each variable has a bit, so a row is a short bit string. The column sums of a group's
// strings are its cells in every candidate's table. A block sorts a chunk of rows by group in shared memory and adds
// the strings with carry-save adders. That costs about three operations a word and row, however many groups there are.

constexpr int BINS = 2048;           // groups that one pass of the sort separates
constexpr int BINS_A_THREAD = BINS / THREADS;
constexpr int STRIP = 32;            // the most words of a row that a team of threads adds side by side
constexpr int DIGITS = 11;           // of a team's counters
constexpr int SHORTEST_SHARE = 128;  // rows; with fewer, a team spends its time writing counters out
constexpr u16 NO_GROUP = 0xFFFF;
static_assert(CHUNK / THREADS <= 32, "a thread has one bit for each of its rows");
static_assert(CHUNK / (THREADS / STRIP) < 1 << DIGITS, "a team's share of a chunk must fit its counters");

// One table: groups × (32·words + 1). A group is the family's states as one number, the child's last.
struct Table {
    i64 request;  // −1 for the totals of a sample: a table of one group
    i64 sample, groups;
    i64 skipped;  // the group that is not counted, but found by subtraction from the table numbered `totals`
    i64 totals;
    i64 first_word, words;
    i64 offset;       // in `counts`
    i64 first_block;  // of score_tables

    INLINE i64 columns() const { return 32 * words + 1; }
    INLINE i64 size_column() const { return 32 * words; }
    // Neighbouring threads hold neighbouring words, so this order lets their writes coalesce.
    INLINE i64 column(i64 bit) const { return (bit & 31) * words + (bit >> 5) - first_word; }
};

// Fills `bits`, rows × stride and zero at first. `packed` lists the variables by rising `first_bit`. One thread a row.
KERNEL pack_rows(PIECE, const int* packed, i64 n_packed, const int* first_bit, i64 stride, u32* bits) {
    const Piece piece{codes, code_bytes, weights, weight_bytes, rows};
    const i64 row = (i64)blockIdx.x * THREADS + threadIdx.x;
    if (row >= rows) return;
    u32 word = 0, at = 0;
    for (i64 i = 0; i < n_packed; i++) {
        const u32 state = piece.state(packed[i], row), bit = first_bit[packed[i]] + state - 1;
        if (state == 0) continue;
        if (bit >> 5 != at) {
            bits[row * stride + at] = word;
            word = 0;
            at = bit >> 5;
        }
        word |= 1u << (bit & 31);
    }
    bits[row * stride + at] = word;
}

// Writes the group of each row of the chunk at `top`, eight rows at a time so that their loads overlap.
INLINE void find_groups(const Piece& piece, i64 top, int n_rows, const Table& table, FAMILIES, u16* group) {
    for (int i = threadIdx.x; i < n_rows; i += 8 * THREADS) {
        u32 keys[8] = {};
        for (i64 m = 0; table.request >= 0 && m < width; m++) {
            const int member = family[table.request * width + m];
            if (member < 0) continue;
            const u32 states = arity[member];
#pragma unroll
            for (int j = 0; j < 8; j++)
                keys[j] = keys[j] * states + piece.state(member, top + min(i + j * THREADS, n_rows - 1));
        }
#pragma unroll
        for (int j = 0; j < 8; j++) group[i + j * THREADS] = keys[j] == table.skipped ? NO_GROUP : keys[j];
    }
}

// Replaces each bin by the sum of those before it. The whole block calls it, between two barriers.
INLINE void sum_earlier_bins(u32* bins) {
    __shared__ u32 of_thread[THREADS], of_sixteen[THREADS / 16];
    const int thread = threadIdx.x;
    u32* own = bins + thread * BINS_A_THREAD;
    u32 sum = 0;
    for (int i = 0; i < BINS_A_THREAD; i++) sum += own[i];
    of_thread[thread] = sum;
    __syncthreads();
    if (thread < THREADS / 16) {
        sum = 0;
        for (int i = 0; i < 16; i++) sum += of_thread[16 * thread + i];
        of_sixteen[thread] = sum;
    }
    __syncthreads();
    sum = 0;
    for (int i = 0; i < thread / 16; i++) sum += of_sixteen[i];
    for (int i = thread & ~15; i < thread; i++) sum += of_thread[i];
    for (int i = 0; i < BINS_A_THREAD; i++) {
        const u32 size = own[i];
        own[i] = sum;
        sum += size;
    }
}

// Lists the rows that the threads have `chosen`, by group, and leaves in each bin the end of its part of the list.
// Group `lowest` has the first `copies` bins. The whole block calls it.
INLINE void sort_by_group(u32 chosen, const u16* group, int lowest, int copies, u32* bins, u16* sorted) {
    const int thread = threadIdx.x;
    const auto first_row = [&](u32 rows) { return thread + (__ffs(rows) - 1) * THREADS; };
    const auto take_place = [&](int row) {
        return atomicAdd(bins + (group[row] - lowest) * copies + (thread & (copies - 1)), 1u);
    };
    for (int bin = thread; bin < BINS; bin += THREADS) bins[bin] = 0;
    __syncthreads();
    for (u32 left = chosen; left; left &= left - 1) take_place(first_row(left));
    __syncthreads();
    sum_earlier_bins(bins);
    __syncthreads();
    for (u32 left = chosen; left; left &= left - 1) sorted[take_place(first_row(left))] = first_row(left);
    __syncthreads();
}

// Adds 2·N words to one binary digit of 32 counters, and leaves the N words of carries in their place.
template <int N>
INLINE void carry_save(u32& digit, u32* words) {
#pragma unroll
    for (int i = 0; i < N; i++) {
        const u32 a = words[2 * i], b = words[2 * i + 1];
        words[i] = (a & b) | (digit & (a ^ b));
        digit ^= a ^ b;
    }
}

// Counts each bit of one word over the listed rows, and adds `weight` times that to `cells[bit * words]`.
INLINE void add_rows(const u32* word, u32 stride, const u16* listed, int n_listed, u64 weight, u64* cells, int words) {
    u32 digits[DIGITS] = {};
    for (int at = 0; at < n_listed; at += 16) {
        u32 loaded[16];
#pragma unroll
        for (int i = 0; i < 16; i++) loaded[i] = at + i < n_listed ? word[listed[at + i] * stride] : 0;
        carry_save<8>(digits[0], loaded);
        carry_save<4>(digits[1], loaded);
        carry_save<2>(digits[2], loaded);
        carry_save<1>(digits[3], loaded);
        u32 carry = loaded[0];
#pragma unroll
        for (int d = 4; d < DIGITS; d++) {
            digits[d] ^= carry;
            carry &= ~digits[d];
        }
    }
    for (int bit = 0; bit < 16; bit++) {
        u32 pair = 0;  // the counters of `bit` and `bit + 16`
#pragma unroll
        for (int d = 0; d < DIGITS; d++) pair |= (digits[d] >> bit & 0x10001) << d;
        if (pair & 0xFFFF) atomicAdd(cells + bit * words, (pair & 0xFFFF) * weight);
        if (pair >> 16) atomicAdd(cells + (bit + 16) * words, (pair >> 16) * weight);
    }
}

// Adds a piece to the tables. One block a table and chunk, tables fastest, so that a chunk stays in the L2 cache.
// Weights are counted one binary digit, or plane, at a time.
KERNEL count_tables(PIECE, FAMILIES, const u32* __restrict__ bits, i64 stride, i64 planes, const Table* tables,
                    i64 n_tables, u64* counts) {
    __shared__ u16 group[CHUNK], sorted[CHUNK];
    __shared__ u32 bins[BINS];
    const Piece piece{codes, code_bytes, weights, weight_bytes, rows};
    const Table table = tables[blockIdx.x % n_tables];
    const i64 top = blockIdx.x / n_tables * CHUNK;
    const int thread = threadIdx.x, n_rows = min(rows - top, (i64)CHUNK), words = table.words;
    // Few groups get several bins each, so that the threads of a warp do not queue for one.
    int copies = 32;
    while (copies > 1 && copies * table.groups > BINS) copies /= 2;

    find_groups(piece, top, n_rows, table, arity, family, width, group);
    for (int plane = 0; plane < planes; plane++) {
        for (int lowest = 0; lowest < table.groups; lowest += BINS) {
            u32 chosen = 0;  // bit j stands for row thread + j·THREADS
#pragma unroll 8
            for (int j = 0; j < CHUNK / THREADS; j++) {
                const int row = thread + j * THREADS;
                const u32 byte = piece.weight_byte(table.sample, top + min(row, n_rows - 1), plane / 8);
                if (row < n_rows && (u32)(group[row] - lowest) < BINS) chosen |= (byte >> plane % 8 & 1) << j;
            }
            sort_by_group(chosen, group, lowest, copies, bins, sorted);

            const auto end_of = [&](int g) { return g < 0 ? 0 : (int)bins[(g + 1) * copies - 1]; };
            const auto cells_of = [&](int g) { return counts + table.offset + (lowest + g) * table.columns(); };
            for (int g = thread; g < BINS / copies; g += THREADS)
                if (const u64 size = end_of(g) - end_of(g - 1))
                    atomicAdd(cells_of(g) + table.size_column(), size << plane);

            // A team has a thread for each word of the strip, and takes an equal share of the sorted rows.
            const int n_sorted = bins[BINS - 1];
            for (int strip = 0; strip < words; strip += STRIP) {
                const int team_size = min(words - strip, STRIP), teams = THREADS / team_size;
                const int share = max((n_sorted + teams - 1) / teams, SHORTEST_SHARE);
                const int w = strip + thread % team_size;
                const u32* word = bits + top * stride + table.first_word + w;
                int at = thread / team_size * share;
                for (const int end = min(at + share, n_sorted); at < end;) {
                    const int g = group[sorted[at]] - lowest, stop = min(end, end_of(g));
                    add_rows(word, stride, sorted + at, stop - at, 1ull << plane, cells_of(g) + w, words);
                    at = stop;
                }
            }
            __syncthreads();
        }
    }
}

// Fills in the skipped group. One block a table.
KERNEL complete_tables(const Table* tables, u64* counts) {
    const Table table = tables[blockIdx.x], totals = tables[table.totals];
    for (i64 i = threadIdx.x; i < table.columns(); i += THREADS) {
        const bool is_size = i == table.size_column();
        const i64 bit = 32 * table.first_word + i;
        u64* cells = counts + table.offset + (is_size ? i : table.column(bit));
        u64 rest = counts[totals.offset + (is_size ? totals.size_column() : totals.column(bit))];
        for (i64 g = 0; g < table.groups; g++) rest -= cells[g * table.columns()];
        cells[table.skipped * table.columns()] = rest;
    }
}

// Adds the tables' terms to `sums`. One thread a score and configuration of the request's parents.
KERNEL score_tables(FAMILIES, CANDIDATES, TERMS, const int* first_bit, const Table* tables, i64 n_tables,
                    const u64* counts, u64* sums) {
    i64 low = 0;
    for (i64 high = n_tables; high - low > 1;) {
        const i64 middle = (low + high) / 2;
        if (tables[middle].first_block <= blockIdx.x) low = middle;
        else high = middle;
    }
    const Table table = tables[low];
    const i64 request = table.request, n_scores = start[request + 1] - start[request];
    const i64 task = (blockIdx.x - table.first_block) * THREADS + threadIdx.x, i = task % n_scores;
    const int r = arity[family[request * width + width - 1]];
    const i64 first_group = task / n_scores * r;
    const int candidate = i ? pool[first[request] + i - 1] : -1, states = i ? arity[candidate] : 1;
    if (first_group >= table.groups || states > MOST_PACKED_STATES) return;

    const double a = prior[request * kinds + (i ? kind[candidate] : 0)];
    const i64 bit = i ? first_bit[candidate] - 1 : 0;
    u64 sum = 0;
    for (int state = 0; state < states; state++) {
        i64 total = 0;
        for (int k = 0; k < r; k++) {
            const u64* cells = counts + table.offset + (first_group + k) * table.columns();
            i64 count = cells[state ? table.column(bit + state) : table.size_column()];
            for (int other = 1; state == 0 && other < states; other++) count -= cells[table.column(bit + other)];
            sum += term(a, count, divisor, scale);
            total += count;
        }
        sum -= term(r * a, total, divisor, scale);
    }
    if (sum) atomicAdd(sums + start[request] + i, sum);
}
