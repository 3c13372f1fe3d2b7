#define RENAMED 1
