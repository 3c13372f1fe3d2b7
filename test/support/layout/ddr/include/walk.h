#ifndef WALK_H
#define WALK_H
#if defined(J9VM_ENV_DATA64)
#define W_SLOTS 4
#define W_ON
#undef W_OFF
#undef W_UNDEF_FIRST
#undef  W_TWO_BLANKS
#else
#define W_OTHER_PLATFORM ((U_32)W_SLOTS + 1)
#define W_OTHER_TEXT "text"
#define W_UNDEF_FIRST 3
#define W_DEFINE_FIRST 2
#endif
#undef W_DEFINE_FIRST
#undef W_RESET
#define W_RESET 5
enum { W_IGNORED };
#endif
