// A stand-in for the submodule of DeepEP V2: the build needs only that it is there.
#pragma once
