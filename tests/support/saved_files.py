"""Files as people save them."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from ansible_collections.gpufabric.stack.plugins.module_utils._base.sysroot import Sysroot

FORMS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n") + "\r\n",
    "bom": lambda text: f"\ufeff{text}",
    "tabs and blank lines": lambda text: "\n\n".join(f"\t{line} " for line in text.splitlines()),
    "commented copy": lambda text: "".join(f"# {line}\n" for line in text.splitlines()) + text,
}


@contextmanager
def sysroot_of(files, form="plain"):
    """Those under etc are saved in that form. A Path makes a link."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            else:
                text = FORMS[form if name.startswith("etc/") else "plain"](str(content))
                path.write_bytes(text.encode(errors="replace"))
        yield Sysroot(folder)
