#include <math.h>
#define cosf sinf
