# Only the helpers that matter here: the whole sequence is slow.
clean build install:

binary: install
	dh_installdeb
	dh_gencontrol
	dh_md5sums
	dh_builddeb -- -Zgzip

.PHONY: clean build install binary
