#include "trace/repeats.h"

enum { STORED, FIXED_CODES, OWN_CODES };
enum { SHORTEST_MATCH = 3, LONGEST_MATCH = 258 };
enum { END_OF_BLOCK = 256, FIRST_LENGTH = 257, LONGEST_LENGTH = 285 };

typedef struct {
    gt_repeat piece;
    uint64_t held;
    unsigned held_bits;
} bit_writer;

/* A length or distance: its symbol, and what the bits after that add. */
typedef struct {
    unsigned symbol, extra, extra_bits;
} coded;

static void put_bits(bit_writer *out, unsigned value, unsigned bits)
{
    out->held |= (uint64_t)value << out->held_bits;
    for (out->held_bits += bits; out->held_bits >= 8; out->held_bits -= 8, out->held >>= 8)
        out->piece.bytes[out->piece.size++] = (unsigned char)out->held;
}

/* Huffman codes alone go highest bit first. */
static unsigned reversed(unsigned code, unsigned bits)
{
    unsigned result = 0;
    for (unsigned i = 0; i < bits; i++)
        result = result << 1 | (code >> i & 1);
    return result;
}

static void put_fixed(bit_writer *out, unsigned symbol)
{
    if (symbol < 144)
        put_bits(out, reversed(0x30 + symbol, 8), 8);
    else if (symbol < 256)
        put_bits(out, reversed(0x100 + symbol, 9), 9);
    else if (symbol < 280)
        put_bits(out, reversed(symbol - 256, 7), 7);
    else
        put_bits(out, reversed(symbol - 280 + 0xc0, 8), 8);
}

/* Both tables have 2^`detail` symbols for each doubling. */
static coded code_of(size_t above_least, unsigned detail)
{
    unsigned value = (unsigned)above_least, bits = 0;
    while (value >> bits >= 2U << detail)
        bits++;
    return (coded){(bits << detail) + (value >> bits), value & ((1U << bits) - 1), bits};
}

static void put_short_match(bit_writer *out, size_t length, coded distance)
{
    coded code = code_of(length - SHORTEST_MATCH, 2);
    put_fixed(out, FIRST_LENGTH + code.symbol);
    put_bits(out, code.extra, code.extra_bits);
    put_bits(out, reversed(distance.symbol, 5), 5);
    put_bits(out, distance.extra, distance.extra_bits);
}

/* Among the lengths of the codes: none, or at least 11, that are unused, and then one of 1 bit. */
static void put_unused_then_used(bit_writer *out, unsigned unused)
{
    for (unsigned step = 0; unused; unused -= step) {
        step = unused < 138 ? unused : 138;
        put_bits(out, 1 | (step - 11) << 1, 8);
    }
    put_bits(out, 0, 1);
}

/* A block whose only symbols are its end (0), the longest match (1) and one distance (0). */
static void put_long_matches(bit_writer *out, size_t count, coded distance)
{
    /* The places of "many unused" and "1 bit" in the format's order of code lengths. */
    enum { MANY_UNUSED = 2, ONE_BIT = 17 };
    put_bits(out, OWN_CODES << 1, 3);
    put_bits(out, LONGEST_LENGTH - END_OF_BLOCK, 5);
    put_bits(out, distance.symbol, 5);
    put_bits(out, ONE_BIT + 1 - 4, 4);
    for (unsigned i = 0; i <= ONE_BIT; i++)
        put_bits(out, i == MANY_UNUSED || i == ONE_BIT, 3);
    put_unused_then_used(out, END_OF_BLOCK);
    put_unused_then_used(out, LONGEST_LENGTH - FIRST_LENGTH);
    put_unused_then_used(out, distance.symbol);
    for (size_t i = 0; i < count; i++)
        put_bits(out, 1 | distance.extra << 2, 2 + distance.extra_bits);
    put_bits(out, 0, 1);
}

/* Goes on in a block of fixed codes. An empty stored block then leads up to the next byte. */
static gt_repeat finish_with_copy(bit_writer *out, size_t length, size_t back)
{
    coded distance = code_of(back - 1, 1);
    if (length % LONGEST_MATCH && length % LONGEST_MATCH < SHORTEST_MATCH) {
        put_short_match(out, SHORTEST_MATCH, distance);
        length -= SHORTEST_MATCH;
    }
    if (length % LONGEST_MATCH)
        put_short_match(out, length % LONGEST_MATCH, distance);
    put_fixed(out, END_OF_BLOCK);
    if (length >= LONGEST_MATCH)
        put_long_matches(out, length / LONGEST_MATCH, distance);
    put_bits(out, STORED << 1, 3);
    put_bits(out, 0, -out->held_bits % 8);
    put_bits(out, 0xffff0000, 32);
    return out->piece;
}

gt_repeat gt_repeat_run(unsigned char value, size_t length)
{
    bit_writer out = {0};
    put_bits(&out, FIXED_CODES << 1, 3);
    put_fixed(&out, value);
    return finish_with_copy(&out, length - 1, 1);
}

gt_repeat gt_repeat_echo(size_t length)
{
    bit_writer out = {0};
    put_bits(&out, FIXED_CODES << 1, 3);
    return finish_with_copy(&out, length, length);
}

unsigned char gt_run_value(const unsigned char *piece)
{
    unsigned code = reversed((piece[0] | (unsigned)piece[1] << 8) >> 3, 9);
    return (unsigned char)(code >= 0x100 + 144 ? code : (code >> 1) - 0x30);
}
