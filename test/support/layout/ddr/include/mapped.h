#define MAPPED 11
enum { MAPPED_ENUM = 12 };
