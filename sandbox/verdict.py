"""How a benchmark reports a figure."""


def check(name: str, figure: str, target: str, met: bool) -> bool:
    print(f"{name:34}{figure:44}{target:16}{'met' if met else 'MISSED'}")
    return met
