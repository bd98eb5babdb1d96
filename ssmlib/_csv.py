"""Cells of the CSV files that the commands and the book write."""


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula, such as a file's name, gets an apostrophe."""
    return f"'{text}" if text.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else text
