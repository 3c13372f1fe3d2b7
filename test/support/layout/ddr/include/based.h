#undef B_OFF
