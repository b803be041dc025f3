{% import "metrics/vector.sql" as vector with context %}
{% set query_type, public_type, from_public = vector.query_type, vector.public_type, vector.as_array %}
{% set read, declare, prepared, scan_share = vector.read, vector.declare, vector.prepared, vector.scan_share %}
{% set point = "fmindex.direction(query)" %}

{% macro prepare() %}
    {{ vector.prepare() }}
    IF float8 '1e-130' > ALL (query) AND float8 '-1e-130' < ALL (query) THEN
        problem := 'The query is a zero vector, which has no direction: pass another, or use the metric l2.';
        EXIT checks;
    END IF;
    absolute_error := tolerance;
    IF {{ ix.value.is_pgvector }} THEN
        native := ARRAY(SELECT CASE WHEN abs(x) > 1e-30 THEN x ELSE 0 END FROM unnest({{ point }}) x);
    ELSE
        size := fmindex.length(query);
    END IF;
{% endmacro %}

{% macro functions() %}
{% set native -%}
    CASE WHEN {{ ix.value.type_schema }}.vector_norm(v) BETWEEN 1e-12 AND 1e12 THEN {{ ix.value.type_schema }}.cosine_distance(v, native) END
{%- endset %}
{{ vector.functions("fmindex.cosine_distance", native, "fmindex.cosine_estimate(v, query, slices, size, most)") }}
{% endmacro %}

{% macro span(radius, head) %}(sqrt(2 * least({{ radius }}, 2)) + 1e-9){% endmacro %}
