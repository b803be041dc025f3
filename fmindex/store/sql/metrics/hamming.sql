{% import "metrics/bits.sql" as bits with context %}
{% set query_type, public_type, from_public, point = ix.value.members_type, ix.value.type, bits.from_public, bits.point %}
{% set read, declare, prepare = bits.read, bits.declare, bits.prepare %}
{% set has_pieces = true %}

{% macro functions() %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("distance") }}(v {{ ix.value.type }}, query varbit, most float8) RETURNS float8
IMMUTABLE PARALLEL SAFE RETURN CASE WHEN fmindex.bit_length(v) = length(query) THEN bit_count(fmindex.members(v) # query) END;
{% endmacro %}
