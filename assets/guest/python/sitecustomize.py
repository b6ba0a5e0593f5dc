# certifi brings its own list of CAs, and reads no variable. This has it name the system's, which has the rig's CAs too.
import os
import sys
from importlib.machinery import PathFinder


class CertifiFinder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        bundle = os.environ.get("SSL_CERT_FILE")
        spec = PathFinder.find_spec(name, path) if name == "certifi.core" and bundle else None
        if spec and hasattr(spec.loader, "get_code"):
            loader = spec.loader

            def read():
                with open(bundle, encoding="ascii", errors="ignore") as file:
                    return file.read()

            class Loader(type(loader)):
                def exec_module(self, module):
                    loader.exec_module(module)
                    module.where = lambda: bundle
                    module.contents = read

            # A loader of a zip file has no path, and its certifi is left as it is.
            if hasattr(loader, "path"):
                spec.loader = Loader(loader.name, loader.path)
        return spec


def run_hidden():
    """Python runs only the first module of this name."""
    hidden = PathFinder.find_spec("sitecustomize", sys.path)
    if hidden and hidden.loader:
        from importlib.util import module_from_spec

        hidden.loader.exec_module(module_from_spec(hidden))


sys.meta_path.insert(0, CertifiFinder)
sys.path[:] = [each for each in sys.path if each != os.path.dirname(__file__)]
run_hidden()
