#pragma once

// Release 2.5.0 has no constant to edit: this is the default of an argument of EPBuffer.
#define CPU_TIMEOUT 300
