#include <cuda.h>

int main(void) { return cuInit(0); }
