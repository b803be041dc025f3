{% import "metrics/bits.sql" as bits with context %}
{% set query_type, public_type, from_public, point = ix.value.members_type, ix.value.type, bits.from_public, bits.point %}
{% set read, declare, prepare, functions = bits.read, bits.declare, bits.prepare, bits.functions %}
{% set scan_share = 0.03 %}
{% set has_pieces = true %}
