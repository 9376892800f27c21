"""Folders that an earlier release made, opened by this one."""
