// Loads and stores up to a block at any address, with nothing narrower than 32-bit words.

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Blocks { Block at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };

// How far into its word an address lies.
uint Skew(Address address) { return kAligned || kWholeWords ? 0 : address.x & 3; }

Words WordsAround(Address address) { return Words(Address(address.x - Skew(address), address.y)); }

// A skewed block lies in five words.
#define TN_EACH_WORD(i) [[unroll]] for (uint i = 0; i < 5; ++i)

// Whether word `i` has any of the bytes before `end`.
bool Reaches(uint i, uint end) { return (i < 4 || !(kAligned || kWholeWords)) && 4 * i < end; }

// A mask of a word's first `count` bytes. Any count will do.
uint FirstBytes(int count) { return count >= 4 ? ~0u : (1u << (8 * max(count, 0))) - 1; }

// Narrow elements share words, and a plain load would race with a neighbour's atomic store.
uint LoadWord(Words words, uint i) {
#if defined(TN_BYTES) && TN_BYTES < 4
  if (!kWholeWords) {
    return atomicLoad(words.at[i], gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed);
  }
#endif
  return words.at[i];
}

// What follows the first `bytes` of the result means nothing. Reading it is safe, because
// allocations are padded.
Block Load(Address address, uint bytes) {
  if (kAligned) return Blocks(address).at[0];

  const uint skew = Skew(address);
  Words words = WordsAround(address);
  uint word[5];
  TN_EACH_WORD(i) word[i] = Reaches(i, skew + bytes) ? LoadWord(words, i) : 0;
  const Block low = Block(word[0], word[1], word[2], word[3]);
  const Block high = Block(word[1], word[2], word[3], word[4]);
  return skew == 0 ? low : low >> (8 * skew) | high << (32 - 8 * skew);
}

// Writes the first `bytes` of `block` and no others. A word at either edge may be shared with
// another invocation, so it is changed atomically.
void Store(Address address, uint bytes, Block block) {
  if (kAligned && bytes == kBlockBytes) {
    Blocks(address).at[0] = block;
    return;
  }

  const uint skew = Skew(address);
  Words words = WordsAround(address);
  uint carry = 0;
  TN_EACH_WORD(i) {
    const uint word = block.x << (8 * skew) | carry;
    carry = skew == 0 ? 0 : block.x >> (32 - 8 * skew);
    block = block.yzww;
    if (!Reaches(i, skew + bytes)) continue;

    const uint own = FirstBytes(int(skew + bytes - 4 * i)) & ~FirstBytes(int(skew - 4 * i));
    if (kWholeWords || own == ~0u) {
      words.at[i] = word;
    } else {
      atomicAnd(words.at[i], ~own);
      atomicOr(words.at[i], word & own);
    }
  }
}
