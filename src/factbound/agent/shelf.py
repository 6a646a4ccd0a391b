"""The evidence store under the name by which it was released."""

from factbound.agent.evidence import EvidenceStore

Shelf = EvidenceStore
