/*
 * A dissector for a made-up packet format, as a target for fuzzing.
 *
 *   parser FILE
 *
 * A file is "PK" and then packets: a kind byte, a length byte and a body.
 * Each kind has a small grammar of its own, deep enough that a campaign of
 * seconds explores only part of it. One crash is planted, in filter().
 */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_FILE = 1024, MAX_DEPTH = 4, STACK = 8 };

typedef struct {
  const uint8_t *at, *end;
} reader;

/* Stands in for printing. Being volatile, it keeps every branch in the binary. */
static volatile unsigned digest;
#define NOTE() (digest = digest * 31 + __LINE__)

static size_t left(const reader *r) { return (size_t)(r->end - r->at); }
static int peek(const reader *r) { return left(r) ? *r->at : -1; }
static int next(reader *r) { return left(r) ? *r->at++ : -1; }

static int accept(reader *r, int c) {
  if (peek(r) != c) return 0;
  r->at++;
  return 1;
}

/* Splits off a field that starts with its length. */
static reader field(reader *r) {
  int n = next(r);
  reader f = {r->at, r->at};
  if (n < 0 || (size_t)n > left(r)) return f;
  f.end = r->at += n;
  return f;
}

/* A macro, so that each letter of each word is a branch of its own. */
#define WORD(r, s)                                                        \
  (left(r) >= 3 && (r)->at[0] == (s)[0] && NOTE() + 1 &&                  \
   (r)->at[1] == (s)[1] && NOTE() + 1 && (r)->at[2] == (s)[2] && ((r)->at += 3))

static void packets(reader *r, int depth);

static long number(reader *r) {
  long n = 0;
  int base = 10, negative = accept(r, '-');
  if (accept(r, '0')) base = accept(r, 'x') ? 16 : accept(r, 'b') ? 2 : 8;
  for (int i = 0; i < 6; i++) {
    int c = peek(r), d = base;
    if (c >= '0' && c <= '9') d = c - '0';
    if (c >= 'a' && c <= 'f') d = c - 'a' + 10;
    if (d >= base) break;
    n = n * base + d;
    r->at++;
  }
  if (accept(r, 'k')) n *= 1000;
  return negative ? -n : n;
}

static void string(reader *r) {
  for (int c; (c = next(r)) >= 0 && c != '"';) {
    if (c == '\\') {
      switch (next(r)) {
      case 'n': NOTE(); break;
      case 't': NOTE(); break;
      case 'x': if (number(r) > 255) NOTE(); break;
      case 'u':
        if (accept(r, '{') && number(r) > 0 && accept(r, '}')) NOTE();
        break;
      }
    } else if (c >= 0xf0) {
      if ((next(r) & 0xc0) == 0x80 && (next(r) & 0xc0) == 0x80) NOTE();
    } else if (c >= 0xc0 && (next(r) & 0xc0) != 0x80) {
      NOTE();
    }
  }
}

static void value(reader *r, int depth) {
  if (depth > MAX_DEPTH) return;
  if (accept(r, '"')) {
    string(r);
  } else if (accept(r, '[')) {
    do value(r, depth + 1);
    while (accept(r, ','));
    if (accept(r, ']') && depth > 0) NOTE();
  } else if (accept(r, '{')) {
    while (accept(r, '"')) {
      string(r);
      if (!accept(r, ':')) return;
      value(r, depth + 1);
    }
    if (accept(r, '}')) NOTE();
  } else if (WORD(r, "nil")) {
    NOTE();
  } else if (WORD(r, "yes")) {
    NOTE();
  } else {
    long low = number(r);
    if (accept(r, '~') && number(r) < low) NOTE();
  }
}

/* Text commands, such as SET a=[1,"b"];GET a */
static void commands(reader *r) {
  int open = 0;
  do {
    if (WORD(r, "GET")) {
      if (accept(r, ' ') && accept(r, '*')) NOTE();
    } else if (WORD(r, "SET")) {
      if (accept(r, ' ') && next(r) >= 'a' && accept(r, '=')) value(r, 0);
    } else if (WORD(r, "DEL")) {
      if (open) NOTE();
    } else if (WORD(r, "TTL")) {
      if (number(r) > 3600) NOTE();
    } else if (WORD(r, "BEG")) {
      if (open++) NOTE();
    } else if (WORD(r, "END")) {
      if (!open--) return;
    }
    while (left(r) && peek(r) != ';') r->at++;
  } while (accept(r, ';'));
}

/* A name of labels, which may point back into the body, and then records. */
static void lookup(reader *r) {
  const uint8_t *start = r->at;
  for (int labels = 0; peek(r) > 0; labels++) {
    if (peek(r) >= 0xc0) {
      int offset = next(r) & 0x3f;
      if (offset >= r->at - start) return;
      if (start[offset] >= 0xc0) NOTE();
      break;
    }
    reader label = field(r);
    if (WORD(&label, "xn-") && labels > 0) NOTE();
    if (accept(&label, '_') && WORD(&label, "tcp")) NOTE();
  }
  accept(r, 0);
  while (left(r)) {
    int kind = next(r);
    reader data = field(r);
    switch (kind) {
    case 1:
      if (left(&data) != 4) return;
      if (data.at[0] == 127) NOTE();
      if (data.at[0] == 192 && data.at[1] == 168) NOTE();
      if (data.at[0] == 172 && data.at[1] >> 4 == 1) NOTE();
      break;
    case 15: if (next(&data) == 0 && next(&data) == 10) NOTE(); break;
    case 28: if (left(&data) == 16 && data.at[0] == 0xfe && data.at[1] == 0x80) NOTE(); break;
    case 33: if (WORD(&data, "srv")) value(&data, 1); break;
    case 41: if (next(&data) == 8 && left(&data) > 2 && data.at[2] == 24) NOTE(); break;
    }
  }
}

/* Route attributes, some valid only after others. */
static void routes(reader *r) {
  int origin = -1, hops = 0;
  while (left(r)) {
    int kind = next(r);
    reader a = field(r);
    switch (kind) {
    case 1:
      if (origin >= 0) NOTE();
      origin = next(&a);
      break;
    case 2:
      for (int hop, last = -1; (hop = next(&a)) >= 0; last = hop, hops++)
        if (hop == last && hop == 0x5b) NOTE();
      break;
    case 3: if (origin == 2 && hops > 5) NOTE(); break;
    case 8: if (next(&a) == 0xff && next(&a) == 0x29 && next(&a) == 0x9a) NOTE(); break;
    case 14:
      switch (next(&a)) {
      case 25: if (next(&a) == 70 && next(&a) == 5) NOTE(); break;
      case 66: if (hops == 0 && next(&a) == 33) NOTE(); break;
      case 133: if (origin == 1 && left(&a) == 9) NOTE(); break;
      }
      break;
    case 23: if (WORD(&a, "vpn") && origin == 0) NOTE(); break;
    }
  }
}

/* A program for a stack machine. */
static void filter(reader *r) {
  unsigned stack[STACK];
  int n = 0;
  while (left(r)) {
    int op = next(r);
    if (op == 'p') {
      if (n == STACK) return;
      stack[n++] = (uint8_t)next(r);
      continue;
    }
    if (n < 2) return;
    unsigned b = stack[--n], *a = &stack[n - 1];
    switch (op) {
    case '+': if ((*a += b) == 300) NOTE(); break;
    case '-': if (*a < b) NOTE(); *a -= b; break;
    case '*': if ((*a *= b) > 1 << 20) NOTE(); break;
    case '<': if (b > 31) return; *a <<= b; break;
    case '=': if (*a == b && n > 2) NOTE(); break;
    case '%': if (b == 0) return; *a %= b; break;
    case '/':
      if (b == 0) abort(); /* the planted crash */
      *a /= b;
      break;
    case '?': if (b == 0 && *a < left(r)) r->at += *a; break;
    default: return;
    }
  }
}

/* Flags, the optional fields that they announce, and more packets. */
static void tunnel(reader *r, int depth) {
  int flags = next(r);
  if (flags < 0 || depth == MAX_DEPTH) return;
  if (flags & 1 && next(r) != (uint8_t)left(r)) return;
  if (flags & 2 && next(r) == 0x42 && next(r) == 0x17) NOTE();
  if (flags & 4 && depth > 1) NOTE();
  if (flags & 8 && WORD(r, "key") && next(r) == 0x99) NOTE();
  packets(r, depth + 1);
}

static void packets(reader *r, int depth) {
  while (left(r)) {
    int kind = next(r);
    reader body = field(r);
    switch (kind) {
    case 'C': commands(&body); break;
    case 'F': filter(&body); break;
    case 'L': lookup(&body); break;
    case 'R': routes(&body); break;
    case 'T': tunnel(&body, depth); break;
    default: return;
    }
  }
}

int main(int argc, char **argv) {
  static uint8_t data[MAX_FILE];
  FILE *f = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!f) {
    fputs("usage: parser FILE\n", stderr);
    return 2;
  }
  reader r = {data, data + fread(data, 1, sizeof data, f)};
  fclose(f);
  if (!accept(&r, 'P') || !accept(&r, 'K')) return 1;
  packets(&r, 0);
  printf("%08x\n", digest);
  return 0;
}
