"""Checks claims against their sources."""

from factbound.checking.agreement import Agreement
from factbound.checking.checker import Checker
from factbound.checking.claims import rule_refusal
from factbound.checking.statements import Judgement, Statement

__all__ = ["Agreement", "Checker", "Judgement", "Statement", "rule_refusal"]
