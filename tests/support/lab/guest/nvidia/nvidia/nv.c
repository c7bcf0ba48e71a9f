/* A stand-in for NVIDIA's kernel module: it shows its options, and drives nothing. */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "nv-p2p.h"

static int NVreg_EnableStreamMemOPs;
static char *NVreg_RegistryDwords = "";
module_param(NVreg_EnableStreamMemOPs, int, 0);
module_param(NVreg_RegistryDwords, charp, 0);

static struct proc_dir_entry *folder;

static int show_params(struct seq_file *file, void *unused)
{
	seq_printf(file, "ModifyDeviceFiles: 1\nEnableStreamMemOPs: %d\n", NVreg_EnableStreamMemOPs);
	seq_printf(file, "RegistryDwords: \"%s\"\nRegistryDwordsPerDevice: \"\"\n", NVreg_RegistryDwords);
	return 0;
}

static int show_version(struct seq_file *file, void *unused)
{
	seq_puts(file, "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  " NVIDIA_STAND_IN_VERSION
		       "  Release Build  (stand-in@lab)  \nGCC version:  gcc version " __VERSION__ "\n");
	return 0;
}

static int __init nv_init(void)
{
	folder = proc_mkdir("driver/nvidia", NULL);
	if (!folder)
		return -ENOMEM;
	proc_create_single("params", 0444, folder, show_params);
	proc_create_single("version", 0444, folder, show_version);
	return 0;
}

static void __exit nv_exit(void)
{
	proc_remove(folder);
}

module_init(nv_init);
module_exit(nv_exit);
MODULE_VERSION(NVIDIA_STAND_IN_VERSION);
MODULE_LICENSE("Dual MIT/GPL");
