#include <Python.h>
#include <cuda.h>
#include <cuda_runtime.h>

// csrc/event.hpp at 6f9a79e. It needs torch's C++ standard, and the headers of cuBLAS, cuSPARSE and cuSOLVER.
#include <ATen/cuda/CUDAContext.h>

#ifdef WITH_NCCL
#include <nccl.h>
#include <nccl_device/core.h>  // csrc/kernels/comm of release 2.5.0; an old NCCL lacks it

static PyObject *nccl_version(PyObject *, PyObject *) {
    int version = 0;
    ncclGetVersion(&version);
    return PyLong_FromLong(version);
}
#endif

#ifdef DISABLE_NVSHMEM
static PyObject *put(PyObject *, PyObject *) { return PyErr_Format(PyExc_RuntimeError, "built without NVSHMEM"); }
#else
cudaError_t put_and_read(int *slot, int value, int *arrived);

static int start_one_pe() {
    nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
    nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
    if (int error = nvshmemx_get_uniqueid(&id)) return error;
    nvshmemx_set_attr_uniqueid_args(0, 1, &id, &attributes);
    return nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes);
}

static PyObject *put(PyObject *, PyObject *arguments) {
    int value, arrived = 0;
    if (!PyArg_ParseTuple(arguments, "i", &value)) return nullptr;
    if (cudaError_t error = cudaSetDevice(0)) return PyErr_Format(PyExc_RuntimeError, "%s", cudaGetErrorString(error));
    if (int error = start_one_pe()) return PyErr_Format(PyExc_RuntimeError, "NVSHMEM did not start: %d", error);
    int *slot = static_cast<int *>(nvshmem_calloc(1, sizeof(int)));
    cudaError_t error = slot ? put_and_read(slot, value, &arrived) : cudaErrorMemoryAllocation;
    if (error) return PyErr_Format(PyExc_RuntimeError, "%s", cudaGetErrorString(error));
    nvshmem_free(slot);
    nvshmem_finalize();
    return PyLong_FromLong(arrived);
}
#endif

static PyObject *cpu_timeout(PyObject *, PyObject *) { return PyLong_FromLong(CPU_TIMEOUT); }

// Makes the extension need libc10_cuda.so, and so a torch that is loaded first.
static PyObject *gpu_count(PyObject *, PyObject *) { return PyLong_FromLong(at::cuda::getNumGPUs()); }

#ifndef WITHOUT_LIBCUDA
// Makes the extension need libcuda.so.1.
static PyObject *driver_version(PyObject *, PyObject *) {
    int version = 0;
    cuDriverGetVersion(&version);
    return PyLong_FromLong(version);
}
#endif

static PyMethodDef functions[] = {
    {"put", put, METH_VARARGS, nullptr},
    {"cpu_timeout", cpu_timeout, METH_NOARGS, nullptr},
    {"gpu_count", gpu_count, METH_NOARGS, nullptr},
#ifndef WITHOUT_LIBCUDA
    {"driver_version", driver_version, METH_NOARGS, nullptr},
#endif
#ifdef WITH_NCCL
    {"nccl_version", nccl_version, METH_NOARGS, nullptr},
#endif
    {},
};

#define DEFINE_NAMED(name)                                                              \
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, #name, nullptr, -1, functions}; \
    PyMODINIT_FUNC PyInit_##name() { return PyModule_Create(&module); }
#define DEFINE(name) DEFINE_NAMED(name)
DEFINE(TORCH_EXTENSION_NAME)
