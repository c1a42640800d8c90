#include "loop.h"

LOOP(kernel)
