{% import "metrics/vector.sql" as vector with context %}
{% set query_type, public_type, from_public = vector.query_type, vector.public_type, vector.as_array %}
{% set read, declare, prepared = vector.read, vector.declare, vector.prepared %}
{% set point = "query" %}

{% macro prepare() %}
    {{ vector.prepare() }}
    relative_error := tolerance;
    IF {{ ix.value.is_pgvector }} THEN native := query; END IF;
{% endmacro %}

{% macro functions() %}
{{ vector.functions(
    "fmindex.l1_distance",
    "nullif(" ~ ix.value.type_schema ~ ".l1_distance(" ~ vector.as_native ~ ", native), 'Infinity')",
    "fmindex.l1_estimate(v, query, slices, most)",
) }}
{% endmacro %}
