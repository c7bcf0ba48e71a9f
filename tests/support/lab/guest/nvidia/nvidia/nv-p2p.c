#include <linux/export.h>

#include "nv-p2p.h"

/* It pins nothing. A module that calls it cannot load without this one. */
int nvidia_p2p_get_pages(void)
{
	return 0;
}
EXPORT_SYMBOL(nvidia_p2p_get_pages);
