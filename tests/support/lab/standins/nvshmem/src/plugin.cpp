#include PLUGIN_HEADER

extern "C" int nvshmemt_init() { return 1; }
