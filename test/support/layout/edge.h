/* Awkward C. Each macro whose name starts with NO_ is not an integer constant of up to 64 bits. */
#include <stddef.h>
#include <stdint.h>
typedef struct point { int x, y; } point_t;
struct outer {
  char c;
  union { int i; struct { short lo, hi; }; };
  struct { long a; union { char b; } u[2]; } named;
  int m[2][3];
  void (*cb)(int, const char *);
  int (*pa)[4];
  const char *const *argv;
  unsigned f:3, :2, g:5;
  long long big:40;
  _Bool ok:1;
  char tail[];
};
struct __attribute__((packed)) pk { char c:3; int wide:31; long long z:63; char z0[0]; };
enum color { RED, GREEN = -2, BLUE = 0x7fffffff };
enum { ANON = 200, HUGE = 0xffffffffffffffffULL };
enum { NEG64 = -0x7fffffffffffffffLL - 1, U31 = 0x80000000 };
typedef enum { TA = 255 } te;
struct clash { int a; }; typedef struct { long b; } clash;
struct clash2 { int a; }; typedef int clash2;
struct constructor { int toString; struct inner { enum { IN_A = 3 } k; } in; };
typedef int arr4[4]; struct va { arr4 r[2]; _Atomic int at; _Complex double cd; int __attribute__((vector_size(16))) v; };
struct empty {};
extern int var; int fn(int); static const int sc = 4;
#define SZ sizeof(struct outer)
#define OFF offsetof(struct outer, named.u[1].b)
#define OLDOFF ((size_t)&((struct outer *)0)->named)
#define NEG (-5)
#define U64 UINT64_MAX
#define I64 INT64_MIN
#define CAST ((uint8_t)0x1ff)
#define CH 'a'
#define SEMI ';'
#define SHIFT (1ULL << 63)
#define FROMFLOAT ((int)2.9)
#define STRLEN (sizeof "abc" - 1)
#define F(x) ((x) * 2)
#define CALL F(21)
#define TERN (NEG < 0 ? RED : BLUE)
#define BOOL (1 == 1)
#define OCT 010
#define NO_I128 ((__int128)1 << 100)
#define I128S ((__int128)-4)
#define UNPAREN 1 + 2
#define UNTAKEN (1 ? 7 : fn(0))
#define NAMED_CAST ((te)-1 > 0)
#define ENUM_SUM ((BLUE) - 1)
#define NO_FLOAT 1.5
#define NO_STR "x"
#define NO_PTR ((void *)0)
#define NO_TYPE unsigned long
#define NO_VAR var
#define NO_FN fn(3)
#define NO_OPEN F(
#define AFTER_OPEN (SZ + 1)
#define NO_BRACE { 1, 2 }
#define NO_ARGS F(1, 2)
#define NO_UNDECL (nothing + 1)
#define NO_UNDECL2 sizeof(nothing)
#define NO_UNDECL3 (sizeof(nothing) + 1)
#define NO_INCOMPLETE sizeof(struct nope)
#define NO_DIV (1 / 0)
#define NO_OP 1 +
#define NO_COMMA 1, 2
#define NO_STMT ({ 1; })
#define NO_ATTR __attribute__((aligned(8)))
#define NO_QUOTE don't
#define NO_PRAGMA _Pragma("pack(1)")
#define NO_ADDR ((long)&var)
#define NO_LIT ((point_t){1, 2})
#define NO_SELF NO_SELF
#define NO_DEF sizeof(struct newone { int q; })
#define LAST (AFTER_OPEN * 2)
#define RESTORED 1
#define FROM_RESTORED (RESTORED + 1)
#pragma push_macro("RESTORED")
#pragma push_macro("NO_POPPED")
#undef RESTORED
#define RESTORED 5
#define NO_POPPED 3
#pragma pop_macro("RESTORED")
#pragma pop_macro("NO_POPPED")
  #  define INDENTED 1
/* a comment */ #define AFTER_COMMENT /* and
  another */ 2
/*
#define NO_COMMENTED 3
*/
#define GONE 1
#undef GONE
