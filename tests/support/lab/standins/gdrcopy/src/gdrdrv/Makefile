NVIDIA_SRC_DIR ?= $(or $(dir $(shell find /usr/src/nvidia-* -name nv-p2p.c -print -quit)),NVIDIA_DRIVER_MISSING)

ifneq ($(KERNELRELEASE),)
obj-m := gdrdrv.o
ccflags-y := -I$(NVIDIA_SRC_DIR)
else
KVER ?= $(shell uname -r)

all:
	@echo "NVIDIA_SRC_DIR=$(NVIDIA_SRC_DIR)"
	$(MAKE) -C /lib/modules/$(KVER)/build M=$(CURDIR) NVIDIA_SRC_DIR=$(NVIDIA_SRC_DIR) \
		KBUILD_EXTRA_SYMBOLS=/usr/share/nvidia.symvers modules

clean:
	rm -f *.o *.ko *.mod *.mod.c
endif
