typedef unsigned int U_32;
#define J9CONST64(value) value##LL
#define ELSEWHERE 40
struct Unlisted { int x; };
