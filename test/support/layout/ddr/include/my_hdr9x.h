#include "unlisted.h"
/* The generator accepts these. */
#define HEX 0x1F
#define MINUS -1
#define CAST ((U_32)0x10)
#define POINTER ((void *)0x20)
#define WIDE J9CONST64(0x100000000)
#define SUM (HEX + 1)
#define ALIAS SUM
/* Its scanner drops these. */
#define SUFFIXED 1U
#define SHIFTED (1 << 3)
#define LETTERS (0x1A | 0x20)
#define BARE HEX | CAST
#define IMPORTED (ELSEWHERE + 2)
#define SIZE sizeof(U_32)
# define SPACED 6
#if 0
#define SHADOWED "text"
#define INACTIVE 1
#else
#define SHADOWED 7
#endif
/* These are no integers. */
#define TEXT "text"
#define REAL 1.5
#define FUNCTION(x) 1
/* #define COMMENTED 1 */
enum { LOOSE = 9 };
typedef enum { ALIASED = 10 } Aliased;
