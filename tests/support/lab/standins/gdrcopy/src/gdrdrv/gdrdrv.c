/* A stand-in for GDRCopy's module: a device that opens. Like upstream's, it makes no device node. */
#include <linux/fs.h>
#include <linux/module.h>

#include "nv-p2p.h"

#ifndef NVIDIA_STAND_IN_VERSION
#error "nv-p2p.h is not that of the running driver"
#endif

static const struct file_operations operations = { .owner = THIS_MODULE };
static int major;

static int __init gdrdrv_init(void)
{
	if (nvidia_p2p_get_pages())
		return -ENODEV;
	major = register_chrdev(0, "gdrdrv", &operations);
	return major < 0 ? major : 0;
}

static void __exit gdrdrv_exit(void)
{
	unregister_chrdev(major, "gdrdrv");
}

module_init(gdrdrv_init);
module_exit(gdrdrv_exit);
MODULE_VERSION("@VERSION@");
MODULE_LICENSE("Dual MIT/GPL");
