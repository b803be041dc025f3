{% import "metrics/vector.sql" as vector with context %}
{% set query_type, public_type, from_public = vector.query_type, vector.public_type, vector.as_array %}
{% set read, declare, prepared = vector.read, vector.declare, vector.prepared %}
{% set point = "query" %}

{# The sum of n squares is off by n roundings at most, and by whatever underflowed. #}
{% macro prepare() %}
    {{ vector.prepare() }}
    relative_error := tolerance;
    absolute_error := 1e-150;
    IF {{ ix.value.is_pgvector }} THEN
        native := query;
        absolute_error := 1e-16;
    END IF;
{% endmacro %}

{% macro functions() %}
{{ vector.functions(
    "fmindex.l2_distance",
    "nullif(" ~ ix.value.type_schema ~ ".l2_distance(" ~ vector.as_native ~ ", native), 'Infinity')",
    "fmindex.l2_estimate(v, query, slices, most)",
) }}
{% endmacro %}
