"""Names from the input, spelt so that an assembler reads them as names and nothing else."""


def symbol_text(name: str) -> str:
    plain = name.replace(".", "_").replace("$", "_")
    if plain.isascii() and plain.isidentifier() and name[0] != "$":
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r") + '"'
