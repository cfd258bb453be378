"""A package `torch` that has modules and none of the other hooks, and a program that uses it."""

FILES = {
    "torch/__init__.py": "from . import _utils\nfrom .nn.modules.module import Module\n",
    "torch/_utils.py": "",
    "torch/nn/modules/module.py": """
class Module:
    _compiled_call_impl = None

    def _wrapped_call_impl(self, *args, **kwargs):
        if self._compiled_call_impl is not None:
            return self._compiled_call_impl(*args, **kwargs)
        return self._call_impl(*args, **kwargs)

    def _call_impl(self, depth):
        return depth and self(depth - 1)

    __call__ = _wrapped_call_impl
""",
    "fails.py": "import three_forwards\nraise KeyError\n",
    "three_forwards.py": "import torch\nfor depth in range(3):\n    torch.Module()(depth)\n",
}


def write_program(folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "three_forwards.py"
