#include <Python.h>

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "common_ops", NULL, -1, NULL};

PyMODINIT_FUNC PyInit_common_ops(void) {
  PyObject *module = PyModule_Create(&definition);
  /* The name that hipcc gives to a bundle of device code. */
  if (module) PyModule_AddStringConstant(module, "bundle", "hipv4-amdgcn-amd-amdhsa--" ARCH);
  return module;
}
