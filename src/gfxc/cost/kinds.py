"""What a cost can mean, under the names of opt's -cost-kind."""

from typing import Final

THROUGHPUT: Final = "throughput"
CODE_SIZE: Final = "code-size"
LATENCY: Final = "latency"
SIZE_LATENCY: Final = "size-latency"
KINDS: Final = (THROUGHPUT, CODE_SIZE, LATENCY, SIZE_LATENCY)
