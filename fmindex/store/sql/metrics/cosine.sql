{% import "metrics/vector.sql" as vector with context %}
{% set query_type, public_type, from_public = vector.query_type, vector.public_type, vector.as_array %}
{% set read, declare, prepared = vector.read, vector.declare, vector.prepared %}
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
{# pgvector's cosine is sound where |v| is moderate. Elsewhere it gives 0, 1, 2 or NaN, or is too small by √2 at most,
   when squares round up to the least float32. So most rows need no second look. #}
{% set distance = ix.value.type_schema ~ ".cosine_distance(" ~ vector.as_native ~ ", native)" %}
{% set native -%}
    CASE WHEN most < 0.99 AND nullif(nullif(nullif({{ distance }}, 1), 2), 'NaN') > (most + 0.5) / 1.5 THEN 3
         WHEN width_bucket({{ ix.value.type_schema }}.vector_norm({{ vector.as_native }}), 1e-12, 1e12, 1) = 1 THEN {{ distance }} END
{%- endset %}
{{ vector.functions("fmindex.cosine_distance", native, "fmindex.cosine_estimate(v, query, slices, size, most)") }}
{% endmacro %}

{% macro span(radius, head) %}(sqrt(2 * least({{ radius }}, 2)) + 1e-9){% endmacro %}
