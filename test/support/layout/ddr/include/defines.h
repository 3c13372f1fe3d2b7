#define D_NUMBER 13
#define D_ON
#if 0
#define D_OFF
#endif
/* #undef OMR_D_CMAKE */
