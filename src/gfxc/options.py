"""Settings of one compilation, beyond the target."""


class Observer:
    """Told of each pass as it ends. `gfxc.trace` has one that does something."""

    def after(self, name: str, result: object, symbol: str = "") -> None:
        """`result` is the module, or the routine or the (blocks, target) of the function `symbol`."""

    def allocated(self, context: object) -> None:
        """A function has its registers. The `lower.context.Context` ties its machine code to its IR."""


class Options:
    def __init__(self, opt_level: int = 2, fast_math: bool = False, check: bool = False) -> None:
        self.opt_level = opt_level
        self.fast_math = fast_math
        self.fp_contract = False  # any product may fuse with a sum
        self.check = check  # audit the machine code after each pass
        self.observer = Observer()
        self.default_denormals_f32 = "ieee"  # for functions whose attributes name no mode
