"""Defensive work, graded by code alone: code, infrastructure, logs and threat reports."""
