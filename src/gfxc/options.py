"""Settings of one compilation, beyond the target."""


class Options:
    def __init__(self, opt_level: int = 2, fast_math: bool = False, check: bool = False) -> None:
        self.opt_level = opt_level
        self.fast_math = fast_math
        self.check = check  # audit the machine code after each pass
        self.default_denormals_f32 = "ieee"  # for functions whose attributes name no mode
