{# What the metrics on vectors share. pgvector's operators work in float32, so they only ever estimate. #}
{% import "index/parts.sql" as p with context %}
{% set query_type = "float8[]" %}
{% set public_type = ix.value.type if ix.value.is_pgvector else query_type %}

{% macro as_array(value) %}{{ value }}{{ "::real[]" if ix.value.is_pgvector }}{% endmacro %}

{% macro declare() %}
    slices fmindex.cubes;
    native {{ ix.own("pivot") }};  -- holds the query in the type of the column
    expected int;
    tolerance float8 := (cardinality(query) + 8) * float8 '{{ "2.4e-7" if ix.value.is_pgvector else "1e-11" }}';
{% endmacro %}

{% macro prepare() %}
    problem := CASE
        WHEN array_ndims(query) IS DISTINCT FROM 1 THEN 'The query is empty or nested: pass one flat vector of numbers.'
        WHEN (float8 '1e149' > ALL (query) AND float8 '-1e149' < ALL (query)) IS NOT TRUE
            THEN 'The query holds NULL, NaN or a number beyond 1e149: replace it.'
    END;
    EXIT checks WHEN problem IS NOT NULL;
    {# Rounded as the column would, so that a value finds the row that it was stored in. The slice starts at 1. #}
    query := (query{{ "::real[]" if ix.value.is_single }})[:];

    SELECT cardinality(o.numbers) INTO expected FROM {{ ix.own("parameter") }} o WHERE o.name = 'origin' AND reason IS NULL;
    IF expected IS DISTINCT FROM cardinality(query) THEN
        {# The fit's word is final unless most rows may have changed since. #}
        IF reason IS NOT NULL OR 2 * state.pending >= state.usable THEN
            reason := coalesce(reason, 'the rows have changed their length: run fmindex reindex');
            expected := {% if ix.value.length %}nullif({{ ix.value.length }}, cardinality(query)){% else %}fmindex.other_length(
                'SELECT {{ as_array("s.value") }} FROM (' || coalesce(fmindex.source({{ ix.name }}), $sql${{ p.source() }}$sql$) || ') s',
                cardinality(query)
            ){% endif %};
        END IF;
        IF expected IS NOT NULL THEN
            problem := format('The query has %s numbers, but the rows of index "%s" have %s: pass as many.',
                              cardinality(query), {{ ix.name }}, expected);
            EXIT checks;
        END IF;
    END IF;
    {% if not ix.value.is_pgvector %}
    slices := fmindex.slices(query);
    {% endif %}
{% endmacro %}

{# An estimate by pgvector from `v` to `q`. Where it gives NULL, the exact distance stands in. #}
{% macro native_function(estimate, exact) %}
{% if ix.value.is_pgvector %}
CREATE OR REPLACE FUNCTION {{ ix.own("estimate") }}(v {{ ix.value.type }}, q {{ ix.value.type }}, query float8[])
RETURNS float8 IMMUTABLE PARALLEL SAFE
{% if ix.value.length %}
RETURN coalesce({{ estimate }}, {{ exact }}(v::real[], query));
{% else %}
RETURN CASE WHEN {{ ix.value.type_schema }}.vector_dims(v) = cardinality(query)
            THEN coalesce({{ estimate }}, {{ exact }}(v::real[], query)) END;
{% endif %}
{% endif %}
{% endmacro %}
