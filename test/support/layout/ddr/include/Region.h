#define REGION_BITS 20
typedef struct MM_Region { U_32 low; } MM_Region;
