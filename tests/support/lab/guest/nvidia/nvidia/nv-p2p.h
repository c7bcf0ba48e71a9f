#pragma once

#define NVIDIA_STAND_IN_VERSION "580.178.04"

int nvidia_p2p_get_pages(void);
