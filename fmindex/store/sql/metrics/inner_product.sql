{% import "metrics/vector.sql" as vector with context %}
{% set query_type, public_type, from_public = vector.query_type, vector.public_type, vector.as_array %}
{% set read, declare, prepared = vector.read, vector.declare, vector.prepared %}
{% set point = "query" %}

{# An estimate's error grows with the row's length, so only rows up to `size` get one from pgvector. #}
{% macro prepare() %}
    {{ vector.prepare() }}
    size := greatest(fmindex.length(query), 1e-120);
    absolute_error := tolerance * 10 * size * size + 1e-80;
    IF {{ ix.value.is_pgvector }} THEN
        native := query;
        absolute_error := size;
        size := CASE WHEN size < 1e18 THEN least(1e18, 3 * coalesce((
            SELECT sum(fmindex.length(o.numbers)) FROM {{ ix.qualified("parameter") }} o WHERE o.name IN ('origin', 'scale')
        ), size)) ELSE 0 END;
        absolute_error := absolute_error * size * tolerance + 1e-30;
    END IF;
{% endmacro %}

{% macro functions() %}
{% set native -%}
    CASE WHEN {{ ix.value.type_schema }}.vector_norm({{ vector.as_native }}) <= size THEN -{{ ix.value.type_schema }}.inner_product({{ vector.as_native }}, native) END
{%- endset %}
{{ vector.functions("fmindex.inner_product_distance", native, "fmindex.inner_product_estimate(v, query, slices, size, most)") }}
{% endmacro %}
