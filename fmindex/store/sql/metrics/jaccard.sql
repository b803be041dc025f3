{% import "metrics/bits.sql" as bits with context %}
{% set query_type, public_type, from_public, point = ix.value.members_type, ix.value.type, bits.from_public, bits.point %}
{% set declare = bits.declare %}
{% set default_collation = ix.value.members_collation %}
{% set has_pieces = true %}
{% set read %}
    IF {{ ix.value.is_array }} THEN query := fmindex.members(sent::{{ ix.value.type }}); ELSE {{ bits.read }} END IF;
{% endset %}

{% macro prepare() %}
    IF NOT {{ ix.value.is_array }} THEN
        {{ bits.prepare() }}
    ELSIF fmindex.members(query) IS NULL THEN
        problem := 'The query is nested or holds NULL: pass a flat array of members.';
    END IF;
{% endmacro %}

{% macro span(radius, head) -%}
    CASE WHEN {{ radius }} + 1e-15 < 1 THEN ({{ radius }} + 1e-15) * fmindex.l1({{ head }}, fmindex.zero()) / (1 - ({{ radius }} + 1e-15)) ELSE 1e30 END
{%- endmacro %}

{% macro functions() %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("distance") }}(v {{ ix.value.type }}, query {{ ix.value.members_type }}, most float8)
RETURNS float8 IMMUTABLE PARALLEL SAFE RETURN fmindex.jaccard(fmindex.members(v), query);
{% endmacro %}
