{% import "metrics/vector.sql" as vector with context %}
{% set query_type, public_type, from_public = vector.query_type, vector.public_type, vector.as_array %}
{% set point = "fmindex.direction(query)" %}

{% macro declare() %}
    {{ vector.declare() }}
    size float8;
{% endmacro %}

{% macro prepare() %}
    {{ vector.prepare() }}
    IF float8 '1e-130' > ALL (query) AND float8 '-1e-130' < ALL (query) THEN
        problem := 'The query is a zero vector, which has no direction: pass another, or use the metric l2.';
        EXIT checks;
    END IF;
    size := fmindex.length(query);
    {% if ix.value.is_pgvector %}
    native.value := ARRAY(SELECT CASE WHEN abs(x) > 1e-30 THEN x ELSE 0 END FROM unnest({{ point }}) x);
    {% endif %}
{% endmacro %}

{% macro functions() %}
{% set estimate -%}
    CASE WHEN {{ ix.value.type_schema }}.vector_norm(v) BETWEEN 1e-12 AND 1e12 THEN {{ ix.value.type_schema }}.cosine_distance(v, q) END
{%- endset %}
{{ vector.native_function(estimate, "fmindex.cosine_distance") }}
{% endmacro %}

{% macro distance(value, query, most) %}fmindex.cosine_distance({{ vector.as_array(value) }}, {{ query }}){% endmacro %}

{% macro estimate(value, most) -%}
{% if ix.value.is_pgvector %}{{ ix.own("estimate") }}({{ value }}, native.value, query)
{%- else %}fmindex.cosine_estimate({{ value }}, query, slices, size, {{ most }}){% endif %}
{%- endmacro %}

{% macro widen(x) %}({{ x }} + tolerance){% endmacro %}

{# The chord. The second term covers the rounding of directions and of the quotient. #}
{% macro reach(radius) %}sqrt(2 * {{ radius }} + cardinality(query) * float8 '1e-15'){% endmacro %}
