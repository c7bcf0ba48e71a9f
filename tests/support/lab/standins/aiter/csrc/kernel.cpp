#include "ck.h"

extern "C" int answer() { return CK_ANSWER; }
