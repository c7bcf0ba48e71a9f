from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.apt.remove import read_status, why_staying


def test_a_package_stays_if_anything_else_needs_it():
    packages = {
        "theirs": "Depends: libneeded (>= 1), virtual, spare | base",
        "base": "",
        "libneeded": "Pre-Depends: libdeep:any",
        "libdeep": "",
        "provider": "Provides: virtual (= 1)",
        "spare": "Depends: libspare",
        "libspare": "",
        "dkms": "Depends: make",
        "make": "",
        "openssh-server": "",
    }
    status = "\n\n".join(f"Package: {name}\nStatus: install ok installed\n{more}" for name, more in packages.items())
    ours = set(packages) - {"theirs", "base"}
    assert ours - set(why_staying(read_status(status), ours, set(), has_driver=True)) == {"spare", "libspare"}
    assert ours - set(why_staying(read_status(status), ours, {"spare"}, has_driver=False)) == {"dkms", "make"}
