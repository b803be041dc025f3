{% import "metrics/vector.sql" as vector with context %}
{% set query_type, public_type, from_public = vector.query_type, vector.public_type, vector.as_array %}
{% set declare = vector.declare %}
{% set point = "query" %}

{% macro prepare() %}
    {{ vector.prepare() }}
    {{ "native.value := query;" if ix.value.is_pgvector }}
{% endmacro %}

{% macro functions() %}
{{ vector.native_function("nullif(" ~ ix.value.type_schema ~ ".l2_distance(v, q), 'Infinity')", "fmindex.l2_distance") }}
{% endmacro %}

{% macro distance(value, query, most) %}fmindex.l2_distance({{ vector.as_array(value) }}, {{ query }}){% endmacro %}

{% macro estimate(value, most) -%}
{% if ix.value.is_pgvector %}{{ ix.own("estimate") }}({{ value }}, native.value, query)
{%- else %}fmindex.l2_estimate({{ value }}, query, slices, {{ most }}){% endif %}
{%- endmacro %}

{# The sum of n squares is off by n roundings at most, and by whatever underflowed. #}
{% macro widen(x) %}({{ x }} * (1 + tolerance) + {{ "1e-16" if ix.value.is_pgvector else "1e-150" }}){% endmacro %}

{% macro reach(radius) %}{{ radius }}{% endmacro %}
