#include <Python.h>

extern "C" int last_numa_node(void);

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_mscclpp"};

PyMODINIT_FUNC PyInit__mscclpp(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddStringConstant(module, "note", NOTE);
    PyModule_AddIntConstant(module, "last_numa_node", last_numa_node());
    return module;
}
