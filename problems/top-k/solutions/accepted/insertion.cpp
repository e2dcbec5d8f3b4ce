// Keeps the best k so far in order. Most values lose against the last of them, in one comparison.
#include <cstdint>

// An integer that is ordered as the bfloat16 values are.
static int key_of(uint16_t bits) { return bits ^ (bits & 0x8000 ? 0xffff : 0x8000); }

void solve(const uint16_t* x, uint16_t* values, int64_t* indices, int rows, int width, int k) {
  for (int row = 0; row < rows; ++row, x += width, values += k, indices += k) {
    for (int i = 0; i < width; ++i) {
      if (i >= k && key_of(x[i]) <= key_of(values[k - 1])) continue;
      int place = i < k ? i : k - 1;
      for (; place && key_of(values[place - 1]) < key_of(x[i]); --place)
        values[place] = values[place - 1], indices[place] = indices[place - 1];
      values[place] = x[i], indices[place] = i;
    }
  }
}
