#include <Python.h>

static PyModuleDef module = {PyModuleDef_HEAD_INIT, "hybrid_ep_cpp", nullptr, -1, nullptr};

PyMODINIT_FUNC PyInit_hybrid_ep_cpp() { return PyModule_Create(&module); }
