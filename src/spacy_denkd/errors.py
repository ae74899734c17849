class DenkdError(ValueError):
    """A fault that the user can mend. Its message says where, what and what to do."""


def check_range(name: str, value: float, low: float, high: float | None = None) -> None:
    """Refuse a setting outside `low` to `high`, both included."""
    if high is None and not value >= low:
        raise DenkdError(f"{name} is {value}, but must be at least {low}.")
    if high is not None and not low <= value <= high:
        raise DenkdError(f"{name} is {value}, but must be from {low} to {high}.")


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise DenkdError(f'{name} is "{value}", but must be one of: {", ".join(choices)}.')


def check_format(what: str, found: int, supported: int) -> None:
    """Refuse stored data that a later release wrote."""
    if found > supported:
        raise DenkdError(
            f"{what} has format version {found}, and this spacy-denkd reads up to "
            f"version {supported}. Upgrade spacy-denkd."
        )
