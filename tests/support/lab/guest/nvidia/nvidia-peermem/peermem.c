/* A stand-in for nvidia_peermem: it needs nvidia, and does nothing. */
#include <linux/module.h>

#include "../nvidia/nv-p2p.h"

static int __init peermem_init(void)
{
	return nvidia_p2p_get_pages();
}

static void __exit peermem_exit(void)
{
}

module_init(peermem_init);
module_exit(peermem_exit);
MODULE_VERSION(NVIDIA_STAND_IN_VERSION);
MODULE_LICENSE("Dual MIT/GPL");
