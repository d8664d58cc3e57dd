"""Render the `twins` face set. See docs/evidence/twins.md.

Lengths are centimetres in the axes of the MakeHuman base mesh: x to the sitter's left, y up, z forwards.
Its eyes are at (±3.1, 72.8, 12.5), its mouth at y = 66 and its chin at y = 61.6.
"""
