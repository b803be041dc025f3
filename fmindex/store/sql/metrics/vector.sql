{# What the metrics on vectors share. pgvector's operators work in float32, so they only ever estimate. #}
{% import "metrics/fixed.sql" as fixed with context %}
{% set query_type = "float8[]" %}
{% set read = "query := sent::float8[];" %}
{% set public_type = ix.value.vector_type %}
{# The query as pgvector's vector, the query in cubes, and its length. #}
{% set prepared = [("native", ix.value.native_type), ("slices", "fmindex.cubes"), ("size", "float8")] %}

{# A row, in the type of `native`. #}
{% set as_native = "v::" ~ ix.value.native_type %}

{% macro as_array(value) %}{{ value }}{{ ix.value.to_array }}{% endmacro %}

{% macro declare() %}
    length int;
    tolerance float8;
{% endmacro %}

{% macro check() %}
    {% set largest = "%.0e" | format(metric.largest) | replace("+", "") %}
    problem := CASE
        WHEN array_ndims(query) IS DISTINCT FROM 1 THEN 'The query is empty or nested: pass one flat vector of numbers.'
        WHEN (float8 '{{ largest }}' >= ALL (query) AND float8 '-{{ largest }}' <= ALL (query)) IS NOT TRUE
            THEN 'The query holds NULL, NaN or a number beyond {{ largest }}: replace it.'
    END;
    EXIT checks WHEN problem IS NOT NULL;
    query := query[:];  -- so that it starts at 1
    -- The query is rounded as the column would round it, so that a value finds the row that it was stored in.
    IF {{ ix.value.is_single }} THEN
        BEGIN
            query := query::real[];
        EXCEPTION WHEN numeric_value_out_of_range THEN
            query := (SELECT array_agg(CASE WHEN abs(x) <= 2 ^ -150 THEN 0 WHEN abs(x) < 3.4028235e38 THEN x::real END) FROM unnest(query) x);
            IF array_position(query, NULL) IS NOT NULL THEN
                problem := 'The query holds a number too large for the column: replace it.';
            END IF;
        END;
        EXIT checks WHEN problem IS NOT NULL;
    END IF;
    IF {{ ix.value.is_half }} THEN
        DECLARE
            stored {{ ix.qualified("pivot") }};
        BEGIN
            stored.value := query;
            query := stored.value::real[];
        EXCEPTION WHEN numeric_value_out_of_range THEN
            problem := 'The query holds a number too large for the column: replace it.';
        END;
        EXIT checks WHEN problem IS NOT NULL;
    END IF;
{% endmacro %}

{% macro prepare() %}
    {{ check() }}
    tolerance := (cardinality(query) + 8) * CASE WHEN {{ ix.value.is_pgvector }} THEN float8 '2.4e-7' ELSE '1e-11' END;
    {{ fixed.require_length("cardinality(query)", "cardinality(" ~ as_array("s.value") ~ ")", "numbers") }}
    IF NOT {{ ix.value.is_pgvector }} THEN slices := fmindex.slices(query); END IF;
{% endmacro %}

{# `native` is pgvector's estimate, from `v` to `native`. Where it gives NULL, the exact distance stands in. #}
{% macro functions(exact, native, in_cubes) %}
{% set start = "(v " ~ ix.value.type ~ ", query float8[], most float8" %}
{% set estimate -%}
CREATE OR REPLACE FUNCTION {{ ix.qualified("estimate") }}{{ start }}, native {{ ix.value.native_type }}, slices fmindex.cubes, size float8)
RETURNS float8 IMMUTABLE PARALLEL SAFE
{%- endset %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("distance") }}{{ start }}) RETURNS float8 IMMUTABLE PARALLEL SAFE
RETURN {{ exact }}({{ as_array("v") }}, query);

DO $body$ BEGIN
    IF {{ ix.value.is_pgvector }} THEN
        {{ estimate }}
        RETURN CASE WHEN {{ ix.value.length }} IS NOT NULL OR {{ ix.value.type_schema }}.vector_dims(v) = cardinality(query)
                    THEN coalesce({{ native }}, {{ exact }}(v::real[], query)) END;
    ELSE
        {{ estimate }}
        RETURN {{ in_cubes }};
    END IF;
END $body$;
{% endmacro %}
