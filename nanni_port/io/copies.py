"""`find_copies`, under the name that the manual gives it."""

from nanni_port.data.copies import find_copies

__all__ = ["find_copies"]
