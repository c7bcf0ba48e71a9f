#define CK_ANSWER 42  // a stand-in for Composable Kernel
