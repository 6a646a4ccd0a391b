"""Checks claims against their sources."""

from factbound.checking.agreement import Agreement
from factbound.checking.checker import Checker
from factbound.checking.statements import Judgement, Statement
from factbound.checking.verdicts import rule_refusal

__all__ = ["Agreement", "Checker", "Judgement", "Statement", "rule_refusal"]
