"""A stand-in for SGLang."""

import sgl_kernel
import sortedcontainers

NOTE = "first"


def main():
    print(NOTE, sgl_kernel.arch, sortedcontainers.SortedList([2, 1])[0])
