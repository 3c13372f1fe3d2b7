#define BEFORE_ANY 1

typedef struct {
  U_32 flags;
#define INSIDE_FIRST 2
  int next;
} First;
#define AFTER_FIRST 3

/* Constants from Pool */
#define POOL_A 4
#define POOL_B \
  5

#define AFTER_GAP 6

struct Second { U_32 flags; int next; unsigned bits : 3; char name[6]; };
union Skipped { int a; };
#define AFTER_UNION 7
enum { ENUM_AFTER_SECOND = 8 };
